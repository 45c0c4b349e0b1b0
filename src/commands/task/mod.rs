//! Making, finding and changing tasks.

pub mod add;
pub mod edit;
pub mod fields;
pub mod filter;
pub mod find;
pub mod keys;
pub mod lead;
pub mod revise;
pub mod status;
