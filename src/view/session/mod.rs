//! What a session's hooks tell it.

pub mod bulletin;
pub mod news;
mod reminders;
