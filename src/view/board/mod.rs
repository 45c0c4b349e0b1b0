//! The views that only the board shows. They have no text: `web` renders them as HTML.

pub mod choice;
pub mod columns;
pub mod finished;
pub mod overview;
pub mod pulse;
