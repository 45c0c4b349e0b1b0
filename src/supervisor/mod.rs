//! `crumbfs run`: the front end that starts agents. Its rules are in `commands/run/`.
//!
//! The *supervisor* chooses tasks, and starts a *worker* process for each attempt. A worker is in a session of its own, so
//! no signal that ends the supervisor reaches it. It reads its order from a pipe, and when that closes it stops its agent,
//! frees its task and ends. So a kill of the supervisor is as safe as Ctrl-C.

mod agents;
mod crew;
pub mod events;
pub mod notifier;
pub mod options;
mod overseer;
pub mod preview;
mod protocol;
pub mod summary;
pub mod worker;

pub use self::overseer::{Console, Overseer};
