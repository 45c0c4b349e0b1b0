//! What a session's hooks tell it.

pub mod news;
pub mod reminders;
