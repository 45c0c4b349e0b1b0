//! The log, and the current values that replaying it gives.

pub mod erase;
pub mod log;
pub mod provenance;
pub mod renumber;
pub mod replay;
pub mod secrets;
pub mod values;
pub mod versions;
