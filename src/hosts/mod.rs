//! Wiring crumbfs into agent hosts: their files, and what their hooks say.

pub mod auto_memory;
mod edits;
pub mod hook;
mod hook_command;
mod host;
mod ignore_files;
mod json;
mod originals;
mod plan;
pub mod setup;
#[cfg(test)]
mod tests;
mod tool_input;
pub mod trail;

pub use self::host::{Hook, Host};
