//! The rules that need no store: values, names, readiness, leases. Pure, with no I/O and no clock.

pub mod ancestry;
pub mod breadcrumb;
pub mod calendar;
pub mod change;
pub mod criteria;
pub mod critical_path;
pub mod definition;
pub mod definition_merge;
mod diff_cost;
pub mod error;
pub mod field;
pub mod field_value;
pub mod filter;
pub mod fork;
pub mod front_matter;
pub mod graph;
pub mod id;
pub mod index_merge;
pub mod index_row;
pub mod lease;
pub mod limits;
pub mod line_merge;
pub mod loops;
pub mod machine;
pub mod memory;
pub mod mentions;
pub mod merge;
pub mod name;
pub mod notes;
pub mod pipes;
pub mod plan;
pub mod problem;
pub mod proof;
pub mod record;
pub mod renumbering;
pub mod request;
pub mod secrets;
pub mod session;
pub mod standing;
pub mod state;
pub mod text;
pub mod time;
pub mod timeline;
pub mod trail;
pub mod verify;

pub use error::{Error, Kind, Result};
pub use id::TaskId;

#[cfg(test)]
mod tests;
