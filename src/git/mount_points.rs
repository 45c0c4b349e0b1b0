//! Keeping git, and any walk through a work tree, out of its mounts. A mount asks git questions while it answers a
//! request. If that git entered a mount, each would wait for the other for ever.

use std::path::{Path, PathBuf};

use crate::model::task::name::MOUNT_POINT;
use crate::platform::mounting;
use crate::platform::paths::with_slashes;

/// The usual mount point of a folder, and every crumbfs mount below it.
pub(super) struct MountPoints(Vec<PathBuf>);

impl MountPoints {
    pub fn below(top: &Path) -> Self {
        let mut paths = Vec::from_iter(mounting::mounts().into_iter().map(|mounted| mounted.path));
        paths.retain(|path| path.starts_with(top));
        paths.push(top.join(MOUNT_POINT));
        Self(paths)
    }

    pub fn contain(&self, path: &Path) -> bool {
        self.0.iter().any(|mount_point| path.starts_with(mount_point))
    }

    /// With these arguments, a git that runs in `top` does not look inside, whatever it tracks or ignores.
    pub fn pathspecs(&self, top: &Path) -> Vec<String> {
        let inside = self.0.iter().filter_map(|path| path.strip_prefix(top).ok());
        let excluded = inside.map(|path| format!(":(exclude,literal){}", with_slashes(path)));
        ["--".to_owned()].into_iter().chain(excluded).collect()
    }
}
