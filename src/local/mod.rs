//! This machine's own files about a store. No export, backup, sync or server ever has them.

pub mod file_times;
pub mod listing;
pub mod run_logs;
pub mod side_files;
pub mod snapshots;
pub mod trail;
