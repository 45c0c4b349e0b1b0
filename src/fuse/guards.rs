//! Guards: what the mount point holds on the disk, so that a write fails when nothing is mounted. A `.gitignore`
//! among them keeps them out of commits and packages.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::model::task::name::{GIT_IGNORE, IGNORE_ALL};
use crate::model::{Error, Result};
use crate::platform::MOUNTS_BY_DEFAULT;

/// Files, so that `mkdir -p tasks/42` fails, and reading `resume` says what to do.
const FILES: [&str; 6] = ["tasks", "archive", "context", "memory", "roster", "resume"];
/// A folder, because root can write any file, and a rename can replace one.
const FOLDER: &str = "next";
/// What a guard says on a system that mounts, and on one that does not. A project can be copied from one to the other.
const NOTICES: [&str; 2] = [
    "crumbfs is not mounted here. Run `crumbfs mount` in this project, or `crumbfs resume` without FUSE.\n",
    "crumbfs keeps no files here. Run `crumbfs resume`, which says how to read and save with its commands.\n",
];

/// Makes the mount point, and each guard whose name is free.
pub fn place(path: &Path) -> Result<()> {
    fs::create_dir_all(path)
        .map_err(|error| Error::io(format_args!("prepare {}", path.display()), &error))?;
    // A full or read-only disk is no reason not to mount.
    let notice = NOTICES[usize::from(!MOUNTS_BY_DEFAULT)];
    for name in FILES {
        let _ = File::create_new(path.join(name)).and_then(|mut file| {
            let mut permissions = file.metadata()?.permissions();
            permissions.set_readonly(true);
            file.write_all(notice.as_bytes()).and_then(|()| file.set_permissions(permissions))
        });
    }
    let _ = fs::create_dir(path.join(FOLDER));
    let _ =
        File::create_new(path.join(GIT_IGNORE)).and_then(|mut file| file.write_all(IGNORE_ALL.as_bytes()));
    Ok(())
}

/// Whether no write can have landed here, because the folder of tasks has its guard.
pub fn has_guards(path: &Path) -> bool {
    is_guard(&path.join(FILES[0]))
}

pub fn are_all_placed(path: &Path) -> bool {
    FILES.iter().chain([&FOLDER, &GIT_IGNORE]).all(|name| path.join(name).exists())
}

pub fn is_guard(path: &Path) -> bool {
    if path.ends_with(FOLDER) {
        return fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
    }
    let says = |notice: &&str| {
        path.symlink_metadata().is_ok_and(|there| there.len() == notice.len() as u64)
            && fs::read(path).is_ok_and(|bytes| bytes == notice.as_bytes())
    };
    if path.ends_with(GIT_IGNORE) {
        return says(&IGNORE_ALL);
    }
    FILES.iter().any(|name| path.ends_with(name)) && NOTICES.iter().any(says)
}

/// Removes the guards, and the mount point if they were all that it held.
pub fn remove(path: &Path) {
    let files = FILES.iter().chain([&GIT_IGNORE]).map(|name| path.join(name));
    for guard in files.filter(|file| is_guard(file)) {
        let _ = fs::remove_file(guard);
    }
    let _ = fs::remove_dir(path.join(FOLDER));
    let _ = fs::remove_dir(path);
}
