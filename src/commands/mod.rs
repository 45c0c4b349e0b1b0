//! Every action and query, once: typed arguments in, a serialisable result out.
//!
//! A command's arguments are one struct. The CLI derives its flags from that struct, and MCP its JSON schema.
//! `#[serde(rename)]` gives an argument its released MCP name, `#[serde(skip)]` keeps one out of MCP, and
//! `#[arg(skip)]` marks one that the front end sets. Each field's doc comment is its help text in both.

pub mod add;
mod arguments;
pub mod board;
pub mod claims;
pub mod doctor;
pub mod edit;
pub mod erase;
pub mod exchange;
mod fields;
pub mod files;
mod filter;
pub mod find;
pub mod history;
pub mod keys;
pub mod lead;
pub mod maintenance;
pub mod memory;
mod on_demand;
pub mod revise;
mod runner;
pub mod sessions;
pub mod status;
pub mod sync;
pub mod unmounted;
pub mod verify;
pub mod views;

pub use self::arguments::{Content, text_of};
pub use self::fields::FieldArguments;
pub use self::on_demand::{OnDemand, Opener};
pub use self::runner::{Command, Runner, Target, WriteKind};

/// Runs a request that a sandboxed CLI has sent through the mount, and returns the reply.
pub type Relay = fn(Runner, &[u8]) -> Vec<u8>;
