//! A task: its names, its stored values, its files and its fields.

pub mod breadcrumb;
pub mod definition;
pub mod field;
pub mod field_value;
pub mod filter;
pub mod front_matter;
pub mod id;
pub mod index_row;
pub mod name;
pub mod notes;
pub mod record;
pub mod search;
pub mod state;
