//! Views of the log.

pub mod log;
pub mod task_changes;
pub mod work_record;
