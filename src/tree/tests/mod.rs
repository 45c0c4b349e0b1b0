//! The rules, through the tree's own paths, with no mount and a manual clock.

mod blanking;
mod claims;
mod dates;
mod definitions;
mod files;
mod graph;
mod history;
mod memory;
mod notes;
mod proof;
mod purge;
mod scale;
mod search;
mod views;
