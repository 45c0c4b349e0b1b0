//! The user's own folders.

use std::env;
use std::path::PathBuf;

use crate::model::{Kind, Result};
use crate::platform::user::STATE_IN_HOME;

pub fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
}

pub fn home() -> Result<PathBuf> {
    let home = env::home_dir().filter(|home| home.is_absolute());
    home.ok_or_else(|| Kind::Invalid.because("there is no home folder", "set HOME"))
}

/// Where programs keep what must outlive them, and belongs to no project.
pub fn state() -> Option<PathBuf> {
    folder_in("XDG_STATE_HOME").or_else(|| Some(home().ok()?.join(STATE_IN_HOME)))
}
