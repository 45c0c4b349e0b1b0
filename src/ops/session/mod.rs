//! Agent sessions: what their hooks report, whether they are alive, and which of them a request comes from.

pub mod hooks;
mod host_process;
pub mod labels;
pub mod limits;
pub mod liveness;
pub mod reminders;
pub mod tracing;
pub mod waking;
