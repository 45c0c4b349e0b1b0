//! Syncing without being asked.

pub mod automatic;
pub mod unattended;
