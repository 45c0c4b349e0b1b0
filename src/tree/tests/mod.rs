//! The rules, through the tree's own paths, with no mount and a manual clock.

mod blanking;
mod claims;
pub mod criteria;
mod dates;
mod definitions;
mod files;
mod graph;
mod history;
mod memory;
mod notes;
mod purge;
mod scale;
mod search;
mod shadowed_keys;
mod verify;
mod views;
