//! The rules that need no store: values, names, readiness, leases. Pure, with no I/O and no clock.

pub mod calendar;
pub mod caller;
pub mod claim;
pub mod code;
pub mod error;
pub mod graph;
pub mod history;
pub mod limits;
pub mod memory;
pub mod merging;
pub mod plan;
pub mod problem;
pub mod proof;
pub mod request;
pub mod run;
pub mod secrets;
pub mod session;
mod shell_tokens;
pub mod task;
pub mod text;
pub mod time;
pub mod trail;
pub mod work;

pub use error::{Error, Kind, Result};
pub use task::id::TaskId;

#[cfg(test)]
mod tests;
