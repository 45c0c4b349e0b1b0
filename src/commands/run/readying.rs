//! Making a task's worktree ready for an agent: the target, the prepare command, and any earlier work.

use std::path::Path;

use super::job::{Job, RunScript};
use crate::commands::work::Workspace;
use crate::commands::work::recover::Recover;
use crate::local::file_times::changed_at;
use crate::model::code::{Depth, Stint};
use crate::model::error::optional;
use crate::model::run::ending::{Ending, Suspect};
use crate::model::time::Time;
use crate::model::work::WorkPath;
use crate::model::{Result, text};
use crate::ops::code::clues;
use crate::ops::proof::verify;
use crate::ops::task;
use crate::platform::files::path_from_bytes;
use crate::work::recovering::{RecoveryOutcome, RecoveryReport, RecoverySource};

/// A file's time comes from a clock that can lag by a tick.
const TICK_MILLIS: i64 = 10;

impl Job {
    /// Returns an ending if the worktree cannot be made ready.
    pub fn get_ready(&self, run_script: RunScript) -> Result<Option<Ending>> {
        self.worktree.bring_submodules_along()?;
        if self.worktree.is_clean()? {
            self.catch_up()?;
        }
        if let Some(ending) = self.prepare(run_script)? {
            return Ok(Some(ending));
        }
        if self.may_have_work_elsewhere {
            self.bring_earlier_work()?;
        }
        Ok(None)
    }

    /// The prepare command, unless it has run since the target was last merged in.
    pub(super) fn due_preparation(&self) -> Result<Option<String>> {
        match self.runner.read(verify::trusted_preparation)? {
            Some(command) if !self.worktree.is_prepared()? => Ok(Some(command)),
            _ => Ok(None),
        }
    }

    /// Returns an ending if it fails.
    pub(super) fn prepare(&self, run_script: RunScript) -> Result<Option<Ending>> {
        let Some(preparation) = self.due_preparation()? else { return Ok(None) };
        let before = self.worktree.uncommitted()?;
        let ran = run_script(&preparation, self.folder());
        let mut made = self.worktree.uncommitted()?;
        made.retain(|path, _| !before.contains_key(path));
        if before.is_empty() && !made.is_empty() {
            self.worktree.discard_changes()?;
        }
        let cause = match ran? {
            (0, _) if made.is_empty() => return self.worktree.note_prepared().map(|()| None),
            // Those files would pass for the agent's work.
            (0, _) => format!(
                "the prepare command changes {}. Have git ignore that, or commit it to the target",
                WorkPath::list(made.keys())
            ),
            (exit_code, _) => format!("the prepare command failed with exit code {exit_code}"),
        };
        // The work itself may have broken it, and only an agent can mend that.
        if self.worktree.was_ever_prepared() {
            return Ok(None);
        }
        Ok(Some(Ending::failure(cause, Suspect::Surroundings)))
    }

    /// From another work tree, a snapshot or a hand-off. A work tree that is not the run's may have anyone's changes.
    /// So only the files that were written while the task was held there are brought, and a person must see them.
    fn bring_earlier_work(&self) -> Result<()> {
        let Some(plan) = self.recover(Recover { dry_run: true, ..Recover::of_task(self.order.task) })? else {
            return Ok(());
        };
        let mut paths = Vec::from_iter(plan.files.iter().map(|file| &file.path));
        let stints = self
            .runner
            .read(|reader| clues::of(reader, &task::live(reader, self.order.task)?, Depth::Commits))?
            .stints;
        let mut foreign_trees = Vec::new();
        for source in &plan.sources {
            match source {
                RecoverySource::Worktree { tree } if !self.order.yard.has(tree) => {
                    paths.retain(|path| !was_written_outside(&stints, tree, path));
                    foreign_trees.push(text::as_place(tree));
                }
                RecoverySource::Snapshot { tree, .. } if !self.order.yard.has(tree) => {
                    foreign_trees.push(text::as_place(tree))
                }
                _ => {}
            }
        }
        if paths.is_empty() {
            return Ok(());
        }
        if !foreign_trees.is_empty() {
            let files = WorkPath::list(paths.iter().copied());
            let doubt =
                format!("It includes earlier work from {}: {files}.", text::join(foreign_trees, ", "));
            self.change_record(|record| record.add_doubt(&doubt))?;
        }
        let mut recover = Recover::of_task(self.order.task);
        if paths.len() < plan.files.len() {
            recover.words.extend(paths.iter().map(|path| path_from_bytes(&path.0).into()));
        }
        let mut files = self.recover(recover)?.map(|report| report.files).unwrap_or_default();
        files.retain(|file| file.outcome == RecoveryOutcome::Conflict);
        self.worktree.note_conflicts(&Vec::from_iter(files.into_iter().map(|file| file.path)))
    }

    fn recover(&self, recover: Recover) -> Result<Option<RecoveryReport>> {
        let open_store = || self.runner.acting_as(None);
        optional(recover.run_in(&Workspace::of(&self.runner)?, self.folder(), self.runner.now(), open_store))
    }
}

/// A file that was deleted has only its folder's time.
fn was_written_outside(stints: &[Stint], tree: &str, path: &WorkPath) -> bool {
    let file = Path::new(tree).join(path_from_bytes(&path.0));
    let Some(written) = file.ancestors().find_map(changed_at) else { return true };
    let includes = |stint: &Stint| stint.includes(written) || stint.includes(Time(written.0 + TICK_MILLIS));
    !stints.iter().any(|stint| stint.tree == tree && includes(stint))
}
