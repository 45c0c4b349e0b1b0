//! The steps of `crumbfs run`. The supervisor starts the programs, between these.

pub mod checks;
pub mod job;
pub mod queue;
mod readying;
mod settling;
pub mod tidying;

pub use crate::ops::run::ending::Conclusion;
pub use crate::work::run::Yard;
