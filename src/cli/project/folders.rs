//! The user's own folders.

use std::env;
use std::path::{Path, PathBuf};

use crate::hosts::Host;
use crate::hosts::auto_memory::UserFolders;
use crate::model::{Kind, Result};
use crate::platform::paths;
use crate::platform::user::STATE_IN_HOME;

fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
}

pub fn home() -> Result<PathBuf> {
    let home = env::home_dir().filter(|home| home.is_absolute());
    home.ok_or_else(|| Kind::Invalid.because("there is no home folder", "set HOME"))
}

pub fn is_home(folder: &Path) -> bool {
    home().is_ok_and(|home| paths::resolve(&home) == folder)
}

/// Where programs keep what must outlive them, and belongs to no project.
pub fn state() -> Option<PathBuf> {
    folder_in("XDG_STATE_HOME").or_else(|| Some(home().ok()?.join(STATE_IN_HOME)))
}

pub fn of_host(host: Host) -> Result<PathBuf> {
    let (variable, usual, inside) = host.user_folder();
    let outer = variable.and_then(folder_in).map_or_else(|| home().map(|home| home.join(usual)), Ok)?;
    Ok(outer.join(inside).components().collect())
}

pub fn user_hook_file(host: Host) -> Result<PathBuf> {
    Ok(of_host(host)?.join(host.user_hook_file()))
}

pub fn claude_folders() -> UserFolders {
    UserFolders { home: home().unwrap_or_default(), settings: of_host(Host::Claude).unwrap_or_default() }
}
