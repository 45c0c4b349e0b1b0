//! The log: its changes, and what follows from them.

pub mod change;
pub mod fork;
pub mod mentions;
pub mod renumbering;
pub mod replay;
pub mod timeline;
