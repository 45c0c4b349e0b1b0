//! The rules that follow from tasks' needs and parents.

pub mod links;
pub mod parents;
pub mod queue;
