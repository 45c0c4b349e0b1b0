//! One spelling for each path. Work trees are told apart by their paths, and stores travel between systems.

use std::borrow::Cow;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

/// Like [`Path::canonicalize`], without the `\\?\` that it adds on Windows, which git and people do not write.
pub use dunce::canonicalize as canonical;

use super::system::filesystems::IGNORES_CASE;
use crate::model::task::name::MOUNT_POINT;

/// An absolute path with its links followed. It need not exist, and may be a dead mount.
pub fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
        // Unlike `stat`, reading a link asks nothing of a mount that may not answer.
        if let Component::Normal(_) = component
            && let Ok(target) = resolved.read_link()
        {
            resolved = canonical(&resolved).unwrap_or_else(|_| resolved.with_file_name(target));
        }
    }
    with_true_case(resolved)
}

/// As the disk spells it, as far as it exists. That also undoes a short name on Windows, such as `PROGRA~1`.
pub fn with_true_case(path: PathBuf) -> PathBuf {
    let is_outside_mount = |start: &&Path| !start.iter().any(|name| name == MOUNT_POINT);
    let respell = |start: &Path| {
        Some(canonical(start).ok()?.components().chain(path.strip_prefix(start).ok()?.components()).collect())
    };
    let respelled = (IGNORES_CASE && path.is_absolute())
        .then(|| path.ancestors().filter(is_outside_mount).find_map(respell));
    respelled.flatten().unwrap_or(path)
}

/// With `/` between its names, as git and the tree write it.
pub fn with_slashes(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if MAIN_SEPARATOR == '/' { text } else { text.replace(MAIN_SEPARATOR, "/").into() }
}

/// A path that an agent host gives. Editors on Windows take theirs from a URL, as `/c:/project`.
pub fn from_host(path: &str) -> &Path {
    let with_drive =
        path.strip_prefix('/').map(Path::new).filter(|rest| rest.is_absolute() && !rest.starts_with("/"));
    with_drive.unwrap_or(Path::new(path))
}
