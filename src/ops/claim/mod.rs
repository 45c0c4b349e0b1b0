//! Claims: taking a task, keeping it, and giving it up. Each rule here acts on a [`Relation`](crate::model::claim::Relation).

pub mod ahead;
pub mod check;
mod current;
pub mod releasing;
pub mod renewal;
pub mod taking;

pub use self::current::of;
