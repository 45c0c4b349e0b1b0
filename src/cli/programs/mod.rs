//! The commands that run a program of the user's. No other front end runs one.

pub mod editor;
pub mod hold;
pub mod land;
pub mod verify;
