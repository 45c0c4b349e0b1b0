//! Open files, and what has been written to each.

mod buffer;
pub mod draft;
pub mod handle;
pub mod reservation;
pub mod table;
