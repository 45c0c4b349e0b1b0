//! The rules, through the tree's own paths, with no mount and a manual clock.

mod claims;
mod dates;
mod files;
mod graph;
mod history;
mod memory;
mod views;
