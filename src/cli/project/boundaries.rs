//! Keeping a project's store and mount out of version control, and what came with a clone from steering them.

use std::path::Path;

use super::{Project, STORE_OUTSIDE_GIT};
use crate::git;
use crate::model::task::name::{GIT_IGNORE, MOUNT_POINT, NPM_IGNORE};
use crate::model::{Kind, Result, text};
use crate::platform::paths;

impl Project {
    pub fn exclude_mount_point(&self) -> Result<()> {
        match &self.repository {
            Some(git) => git.exclude(&self.mount_point),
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

    /// The patterns that match the store and the files beside it, if they lie among the project's own files.
    pub(in crate::cli) fn store_patterns(&self) -> Vec<String> {
        let Some(store) = self.location.file() else { return Vec::new() };
        if self.repository.as_ref().is_some_and(|git| !git.is_in_work_tree(store)) {
            return Vec::new();
        }
        let starts = match store.ends_with(STORE_OUTSIDE_GIT) {
            true => vec![store.with_file_name(format!("{MOUNT_POINT}."))],
            false => [vec![store.to_owned()], self.side_files().all_beside_log()].concat(),
        };
        let patterns = starts.iter().filter_map(|start| git::pattern_for(&self.top, start));
        patterns.map(|pattern| format!("{pattern}*")).collect()
    }

    /// Keeps such a store out of commits and of npm's packages.
    pub(in crate::cli) fn ignore_store(&self) -> Result<()> {
        let patterns = self.store_patterns();
        if patterns.is_empty() {
            return Ok(());
        }
        let mut files = Vec::new();
        match &self.repository {
            Some(git) => files.push(git.exclude_file()),
            // A later `git init` reads it, and so does jj.
            None if self.top.join(STORE_OUTSIDE_GIT) == self.location.address() => {
                files.push(self.top.join(GIT_IGNORE))
            }
            None => {}
        }
        if self.top.join("package.json").exists() {
            let has_own = self.top.join(NPM_IGNORE).exists();
            files.push(self.top.join(if has_own { NPM_IGNORE } else { GIT_IGNORE }));
        }
        for file in files {
            patterns.iter().try_for_each(|pattern| git::add_pattern(&file, pattern))?;
        }
        Ok(())
    }

    /// git would roll such a store back at a reset. A clone would get it with its author's trust in `verify` commands.
    pub(in crate::cli) fn check_store_is_untracked(&self) -> Result<()> {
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
