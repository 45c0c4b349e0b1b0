//! This machine's own files about a store. No export, backup, sync or server ever has them.

pub mod listing;
pub mod side_files;
pub mod snapshots;
pub mod trail;
