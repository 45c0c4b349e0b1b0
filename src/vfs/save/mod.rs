//! The steps of a save that are the same for every client: letting the writer in, committing, and giving up.

pub mod admission;
pub mod commit;
pub mod failure;
pub mod settling;
pub mod unopened;
