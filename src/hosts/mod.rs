//! Wiring crumbfs into agent hosts: their files, and what their hooks say.
//!
//! All that is particular to a host is in its module under `adapters/`, behind the trait in `adapter.rs`. To add a
//! host, write that module, and give it a line in the table of `host.rs`.

mod adapter;
mod adapters;
pub mod agent_command;
pub mod headless;
pub mod hook;
mod hook_kind;
mod host;
pub mod input;
mod notices;
mod payload;
pub mod recording;
mod seen;
pub mod setup;
#[cfg(test)]
mod tests;
mod tool;
pub mod transcript;
pub mod waking;

pub use self::adapters::claude::auto_memory;
pub use self::hook_kind::Hook;
pub use self::host::Host;
pub use self::notices::as_own_notice;
