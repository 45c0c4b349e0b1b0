//! Every action and query, once: typed arguments in, a serialisable result out.
//!
//! A command's arguments are one struct. The CLI derives its flags from that struct, and MCP its JSON schema.
//! `#[serde(rename)]` gives an argument its released MCP name, `#[serde(skip)]` keeps one out of MCP, and
//! `#[arg(skip)]` marks one that the front end sets. Each field's doc comment is its help text in both.

mod arguments;
pub mod board;
pub mod claim;
pub mod code;
pub mod exchange;
pub mod files;
pub mod history;
pub mod maintenance;
pub mod memory;
mod on_demand;
mod relayed;
pub mod run;
mod runner;
pub mod session;
mod target;
pub mod task;
pub mod verify;
pub mod views;
pub mod work;

pub use self::arguments::{Content, text_of};
pub use self::on_demand::{OnDemand, OpenStore};
pub use self::relayed::{Relay, Relayed};
pub use self::runner::{Command, Runner, WriteKind};
pub use self::target::Target;
pub use self::task::fields::FieldArguments;
