//! A task worktree's submodules, and the repositories in it that git would take for those.

use std::fs;

use super::worktree::TaskWorktree;
use crate::git::{self, Inspection, Uncommitted, Untracked};
use crate::local::listing::files_in;
use crate::model::Result;
use crate::model::work::WorkPath;

/// This note stands from before a merge until the submodules have followed it.
const BEHIND: &str = "crumbfs-submodules-behind";

impl TaskWorktree {
    /// The folders for which the index has only a commit's id.
    fn gitlinks(&self) -> Result<Vec<WorkPath>> {
        let listed = self.git(&["ls-files", "-z", "--stage"])?;
        let entries = listed.split_terminator('\0').filter(|entry| entry.starts_with("160000 "));
        Ok(entries.filter_map(|entry| entry.split_once('\t')).map(|(_, path)| path.into()).collect())
    }

    fn checked_out_submodules(&self) -> Result<Vec<WorkPath>> {
        Ok(Uncommitted::of(&self.repository.top, Inspection::unhurried(), Untracked::None)?.submodules)
    }

    /// A folder whose files git would not keep, as a clause.
    pub(super) fn unkept_folder(&self) -> Result<Option<String>> {
        let gitlinks = self.gitlinks()?;
        if gitlinks.is_empty() {
            return Ok(None);
        }
        let submodules = self.checked_out_submodules()?;
        for folder in gitlinks.iter().filter(|folder| !submodules.contains(folder)) {
            let place = self.path_of(folder);
            if place.join(".git").exists() {
                return Ok(Some(own_repository(folder)));
            }
            if !files_in(&place).is_empty() {
                return Ok(Some(format!(
                    "{folder} is a submodule that is not checked out, so git would not keep the files in it"
                )));
            }
        }
        Ok(None)
    }

    /// A merge moves only the pointers. A submodule that stayed behind would pass for the agent's change.
    pub(super) fn expect_submodules_to_move(&self) -> Result<()> {
        if self.note("modules").exists() { self.write_note(BEHIND, &[]) } else { Ok(()) }
    }

    /// It also makes up for a worker that was killed just after a merge.
    pub fn bring_submodules_along(&self) -> Result<()> {
        if !self.note(BEHIND).exists() {
            return Ok(());
        }
        let submodules = self.checked_out_submodules()?;
        for folder in self.gitlinks()?.iter().filter(|folder| submodules.contains(folder)) {
            let path = format!(":(literal){folder}");
            let update = ["submodule", "update", "--quiet", "--checkout", "--recursive", "--", &path];
            git::run_as_user(&self.repository.top, &[], &update)?;
        }
        let _ = fs::remove_file(self.note(BEHIND));
        Ok(())
    }

    /// A submodule's commits are in git's folder for this worktree, and would go with it.
    pub fn has_submodule_commits(&self) -> Result<bool> {
        if !self.note("modules").exists() {
            return Ok(false);
        }
        let unpushed = "git rev-list -1 HEAD --branches --not --remotes --tags";
        Ok(!self.git(&["submodule", "foreach", "--quiet", "--recursive", unpushed])?.is_empty())
    }
}

pub(super) fn own_repository(folder: &WorkPath) -> String {
    format!("{folder} is a repository of its own, so git would not keep its files")
}
