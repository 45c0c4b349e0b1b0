//! Keeping a project's store and mount out of version control, and what came with a clone from steering them.

use std::path::Path;

use super::project::{Project, STORE_OUTSIDE_GIT};
use crate::git::{self, Ignored};
use crate::model::name::MOUNT_POINT;
use crate::model::{Kind, Result, text};
use crate::platform::paths;

impl Project {
    pub fn exclude_mount_point(&self) -> Result<()> {
        match &self.repository {
            Some(git) => git.exclude(Ignored::Path(&self.mount_point)),
            None => Ok(()),
        }
    }

    /// A link can be committed, and would have a clone's hooks mount over any folder.
    pub fn check_mount_point(&self) -> Result<()> {
        if !self.is_mount_point_linked {
            return Ok(());
        }
        let link = self.top.join(MOUNT_POINT);
        Err(Kind::Forbidden.because(
            format!("{} is a symbolic link, and crumbfs does not follow it", link.display()),
            "remove the link, or name a folder with `crumbfs mount DIR`",
        ))
    }

    /// For a store that lies among the project's own files. It covers the files beside the store too.
    pub(super) fn ignore_store(&self) -> Result<()> {
        let Some(store) = self.location.file() else { return Ok(()) };
        let is_default = store.ends_with(STORE_OUTSIDE_GIT);
        let stem = store.with_file_name(format!("{MOUNT_POINT}."));
        match &self.repository {
            None if is_default => git::ignore_in_folder(&self.top, Ignored::StartingWith(&stem)),
            Some(git) if is_default && git.is_in_work_tree(store) => {
                git.exclude(Ignored::StartingWith(&stem))
            }
            Some(git) if git.is_in_work_tree(store) => {
                git.exclude(Ignored::StartingWith(store))?;
                let side_files = self.side_files().all_beside_log();
                side_files.iter().try_for_each(|start| git.exclude(Ignored::StartingWith(start)))
            }
            _ => Ok(()),
        }
    }

    /// git would roll such a store back at a reset. A clone would get it with its author's trust in `verify` commands.
    pub(super) fn check_store_is_untracked(&self) -> Result<()> {
        let (Some(store), Some(git)) = (self.location.file(), &self.repository) else { return Ok(()) };
        if !git.tracks(store) {
            return Ok(());
        }
        let word = |path: &Path| text::shell_word(&paths::with_slashes(path)).into_owned();
        let (crumbfs, files) = match store.ends_with(STORE_OUTSIDE_GIT) {
            true => ("crumbfs".to_owned(), format!("{MOUNT_POINT} '{MOUNT_POINT}.*'")),
            false => (format!("crumbfs --db {}", word(store)), word(store)),
        };
        let export = word(&git.dir.join("crumbfs-tasks.jsonl"));
        let steps = [
            format!("cd {}", word(&self.top)),
            "crumbfs unmount".to_owned(),
            format!("{crumbfs} export {export}"),
            format!("git rm -rqf --ignore-unmatch -- {files}"),
            format!("{crumbfs} init"),
            format!("{crumbfs} import {export}"),
            format!("rm {export}"),
        ];
        Err(Kind::Forbidden.because(
            format!(
                "git tracks the store {}, so a reset would roll it back, and every clone gets it",
                store.display()
            ),
            format!("move its tasks to a new store with `{}`, and commit", steps.join(" && ")),
        ))
    }
}
