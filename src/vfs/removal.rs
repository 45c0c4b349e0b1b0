//! Removing files and directories.
//!
//! A recursive removal unlinks a directory's children and then calls `rmdir`. So when a process has a task's
//! directory open, its unlinks are staged: reported as done, but not yet applied. Its `rmdir` then commits
//! the whole removal at once.

use std::sync::Arc;

use super::activity::{Process, StagedUnlink, is_recent};
use super::{Caller, Vfs, refuse};
use crate::commands::{Runner, Target, WriteKind};
use crate::model::error::optional;
use crate::model::name::TaskEntry;
use crate::model::problem::Outcome;
use crate::model::{Kind, Result};
use crate::store::Tx;
use crate::tree::{self, Dir, File, Node};

impl Vfs {
    pub(super) fn process(&self, caller: Caller) -> Option<Process> {
        self.processes.pid(caller).map(|pid| Process { pid, name: self.processes.name(pid) })
    }

    pub(super) fn is_hidden(&self, caller: Caller, path: &str) -> bool {
        let hidden_from = self.activity.lock().hidden_from(path, self.now());
        !hidden_from.is_empty() && self.process(caller).is_some_and(|process| hidden_from.contains(&process))
    }

    pub(super) fn hide(&self, process: Option<&Process>, file: &File) {
        let now = self.now();
        if let Some(process) = process {
            self.activity.lock().of(process, now).hidden.insert(file.to_string(), now);
        }
    }

    /// Refuses a process that is deleting recursively from `tasks/`, the root or above. `is_fixed` means that
    /// `path` can never be removed, so this attempt alone shows that a wipe is under way. Only the first
    /// refusal of a wipe goes into `errors`.
    fn refuse_wipe(
        &self,
        caller: Caller,
        process: Option<&Process>,
        path: &str,
        is_fixed: bool,
    ) -> Result<()> {
        let (mut activity, now) = (self.activity.lock(), self.now());
        let is_above = activity.has_dir_open(process, |open| {
            open.dir == Dir::Tasks || open.dir == Dir::Root && open.listing.is_some()
        });
        let mut recent = process.map(|process| activity.of(process, now));
        if !is_fixed && !is_above && !recent.as_ref().is_some_and(|recent| recent.may_be_wiping(path, now)) {
            return Ok(());
        }
        let is_first = recent.as_mut().is_some_and(|recent| {
            recent.wiping = Some(now);
            !is_recent(recent.unlinked_in.insert(Dir::Root.to_string(), now).as_ref(), now)
        });
        drop(activity);
        let cause = if is_fixed {
            format!("{path} cannot be removed")
        } else {
            "this looks like a wipe of the whole tree".to_owned()
        };
        let error = Kind::Forbidden.because(
            cause,
            "remove tasks one by one, with `rm -r tasks/N`; `crumbfs unmount` ends the mount",
        );
        Err(if is_first {
            self.reporter(caller, &error).report(Outcome::Refused, Target::new(path.to_owned(), None), error)
        } else {
            error
        })
    }

    pub fn unlink(&self, caller: Caller, dir: &Dir, name: &str) -> Result<()> {
        let (process, now) = (self.process(caller), self.now());
        let file = match self.find(caller, dir, name)? {
            Node::File(file) if dir.is_writable() || file.is_scratch() => file,
            _ => {
                return self.refuse_wipe(
                    caller,
                    process.as_ref(),
                    format!("{dir}/{name}").trim_start_matches("./"),
                    true,
                );
            }
        };
        if !file.is_scratch() {
            self.refuse_wipe(caller, process.as_ref(), &file.to_string(), false)?;
        }
        let runner = self.writer_of(caller, &file)?;
        if let (Some(process), Some(task)) = (&process, dir.live_task()) {
            let mut activity = self.activity.lock();
            activity.of(process, now).unlinked_in.insert(dir.to_string(), now);
            if activity.has_dir_open(Some(process), |open| {
                open.dir.live_task().is_some_and(|held| held.id == task.id)
            }) {
                drop(activity);
                return self.stage(runner, process, dir, file);
            }
        }
        let was_pending = self.discard_drafts(&file);
        match runner.transact(WriteKind::Durable, |tx| tree::unlink(tx, &file)) {
            Err(error) if error.kind == Kind::NotFound && was_pending => {}
            other => other.map_err(|error| refuse(&runner, &file, error))?,
        }
        // `install` and `git apply` unlink a file and then create it exclusively.
        if file.survives_unlink() {
            self.hide(process.as_ref(), &file);
        }
        Ok(())
    }

    /// A scratch file that is unlinked while it is open must not come back at its close.
    fn discard_drafts(&self, file: &File) -> bool {
        let path = file.to_string();
        let writers =
            self.handles_where(|handle| *handle.path == path && handle.identity.write && file.is_scratch());
        for (id, _) in &writers {
            self.update_handle(*id, |handle| {
                (handle.is_unlinked, handle.is_creating, handle.path) = (true, false, "".into())
            });
        }
        !writers.is_empty()
    }

    fn stage(&self, runner: Arc<Runner>, process: &Process, dir: &Dir, file: File) -> Result<()> {
        let stat =
            runner.read(|reader| tree::check_unlink(reader, &file).and_then(|()| tree::stat(reader, &file)));
        let version = stat.map_err(|error| refuse(&runner, &file, error))?.version;
        self.hide(Some(process), &file);
        let (mut activity, now) = (self.activity.lock(), self.now());
        let (last, staged) = activity.of(process, now).staged.entry(dir.to_string()).or_default();
        *last = now;
        staged.push(StagedUnlink { file, runner, version });
        Ok(())
    }

    /// Handles staged unlinks whose `rmdir` never came, as after `find -delete`. Keys and scratch files are
    /// deleted, and the task's own files stay.
    pub(super) fn apply_expired_unlinks(&self) {
        let mut expired = self.activity.lock().expire(self.now());
        expired.retain(|staged| matches!(staged.file, File::Task(_, TaskEntry::Key(_)) | File::Scratch(..)));
        let is_same_session = |one: &StagedUnlink, other: &StagedUnlink| {
            one.runner.actor().session == other.runner.actor().session
        };
        for group in expired.chunk_by(is_same_session) {
            let Some(first) = group.first() else { continue };
            let applied = first.runner.transact(WriteKind::Durable, |tx| {
                for StagedUnlink { file, version, .. } in group {
                    if optional(tree::stat(tx, file))?.is_some_and(|stat| stat.version == *version) {
                        tree::unlink(tx, file)?;
                    }
                }
                Ok(())
            });
            if let Err(error) = applied {
                refuse(&first.runner, &first.file, error);
            }
        }
    }

    pub fn rmdir(&self, caller: Caller, parent: &Dir, name: &str) -> Result<()> {
        let (process, now) = (self.process(caller), self.now());
        let Node::Dir(dir) = self.find(caller, parent, name)? else {
            return Err(Kind::NotDirectory.because(format!("{name} is not a directory"), "use rm"));
        };
        let path = dir.to_string();
        let mut staged = Vec::new();
        if let Some(process) = &process {
            let mut activity = self.activity.lock();
            let recent = activity.of(process, now);
            staged = recent.staged.remove(&path).unwrap_or_default().1;
            recent.hidden.retain(|hidden, _| !hidden.starts_with(&format!("{path}/")));
            // `git apply` and `patch` prune the parent of a file that they delete, expecting this answer.
            if staged.is_empty()
                && is_recent(recent.unlinked_in.get(&path), now)
                && !is_recent(recent.listed.get(&path), now)
            {
                return Err(Kind::NotEmpty.because(format!("{path} is not empty"), "use rm -r"));
            }
        }
        self.refuse_wipe(caller, process.as_ref(), &path, dir.live_task().is_none())?;
        let remove = |tx: &mut Tx| {
            for StagedUnlink { file, .. } in staged.iter().filter(|staged| staged.file.is_scratch()) {
                optional(tree::unlink(tx, file))?;
            }
            tree::rmdir(tx, &dir)
        };
        self.runner_for(caller).and_then(|runner| runner.transact(WriteKind::Durable, remove)).map_err(
            |error| {
                let target = Target::new(path, dir.live_task().map(|task| task.id));
                self.reporter(caller, &error).report(Outcome::Refused, target, error)
            },
        )
    }
}
