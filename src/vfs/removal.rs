//! Removing files and directories.
//!
//! A recursive removal unlinks a directory's children and then calls `rmdir`. So when a process has a task's
//! directory open, its unlinks are staged: reported as done, but not yet applied. Its `rmdir` then commits
//! the whole removal at once. Some tools close the directory first, so their unlinks are applied. Their `rmdir`
//! then undoes those before it removes the task, or is refused.
//!
//! NFS does not say who has a directory open. There, unlinks are staged once `task.md` or `status` has been unlinked.

use std::sync::Arc;

use super::activity::{NamedProcess, StagedUnlink, is_recent};
use super::opening::stored_version;
use super::{Vfs, refuse};
use crate::commands::{Runner, Target, WriteKind};
use crate::model::error::optional;
use crate::model::problem::Outcome;
use crate::model::task::field::Field;
use crate::model::task::name::TaskEntry;
use crate::model::task::record::TaskFile;
use crate::model::{Kind, Result};
use crate::ops::history::undo::{Selection, undo};
use crate::platform::{Pid, Thread};
use crate::store::Tx;
use crate::tree::ambiguous::stored_as;
use crate::tree::{self, Dir, File, Node};

impl Vfs {
    pub(super) fn process(&self, thread: Thread) -> NamedProcess {
        self.process_with(self.processes.pid(thread))
    }

    pub(super) fn process_with(&self, pid: Option<Pid>) -> NamedProcess {
        NamedProcess {
            pid: pid.unwrap_or(Pid::UNSEEN),
            name: pid.map(|pid| self.processes.name(pid)).unwrap_or_default(),
        }
    }

    pub(super) fn is_hidden(&self, thread: Thread, path: &str) -> bool {
        let hidden_from = self.activity.lock().hidden_from(path, self.now());
        !hidden_from.is_empty() && hidden_from.contains(&self.process(thread))
    }

    pub(super) fn hide(&self, process: &NamedProcess, file: &File) {
        let now = self.now();
        self.activity.lock().of(process, now).hidden.insert(file.to_string(), now);
    }

    /// Refuses a process that is deleting recursively from `tasks/`, the root or above. `is_fixed` means that
    /// `path` can never be removed, so this attempt alone shows that a wipe is under way. Only the first
    /// refusal of a wipe goes into `errors`.
    fn refuse_wipe(&self, thread: Thread, process: &NamedProcess, path: &str, is_fixed: bool) -> Result<()> {
        let (mut activity, now) = (self.activity.lock(), self.now());
        let is_above = activity.has_dir_open(process, |open| {
            open.dir == Dir::Tasks || open.dir == Dir::Root && open.listing.is_some()
        });
        let recent = activity.of(process, now);
        if !is_fixed && !is_above && !recent.may_be_wiping(process.pid, path, now) {
            return Ok(());
        }
        recent.wiping = Some(now);
        let is_first = !is_recent(recent.unlinked_in.insert(Dir::Root.to_string(), now).as_ref(), now);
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
            self.reporter(thread, &error).report(Outcome::Refused, Target::new(path.to_owned(), None), error)
        } else {
            error
        })
    }

    pub fn unlink(&self, thread: Thread, dir: &Dir, name: &str) -> Result<()> {
        let (process, now) = (self.process(thread), self.now());
        let file = match self.find(thread, dir, name)? {
            Node::File(file) if dir.is_writable() || file.is_scratch() => file,
            _ => {
                return self.refuse_wipe(
                    thread,
                    &process,
                    format!("{dir}/{name}").trim_start_matches("./"),
                    true,
                );
            }
        };
        let file =
            if file.settled() == file { file } else { self.read_store(|reader| stored_as(reader, &file))? };
        if !file.is_scratch() {
            self.refuse_wipe(thread, &process, &file.to_string(), false)?;
        }
        let runner = self.writer_of(thread, &file)?;
        let was_pending = self.discard_drafts(thread, &file);
        if let Some(task) = dir.live_task() {
            let mut activity = self.activity.lock();
            let recent = activity.of(&process, now);
            recent.unlinked_in.insert(dir.to_string(), now);
            let is_recursive = match self.is_nfs() {
                true => recent.is_emptying(&dir.to_string(), now),
                false => activity.has_dir_open(&process, |open| {
                    open.dir.live_task().is_some_and(|held| held.id == task.id)
                }),
            };
            if is_recursive && !was_pending {
                drop(activity);
                return self.stage(runner, &process, dir, file);
            }
        }
        let has_listed = is_recent(self.activity.lock().of(&process, now).listed.get(&dir.to_string()), now);
        // In `rm -r tasks/42/* tasks/42` the shell did the listing, so an unlink with none may be part of a removal
        // too. But `owner` or `needs` may have been unlinked so that the removal is allowed, and is not put back.
        let may_be_removing = dir.live_task().is_some()
            && (has_listed || (process.pid != Pid::UNSEEN || self.is_nfs()) && !can_hold_up_removal(&file));
        let unlink = |tx: &mut Tx| {
            tree::unlink(tx, &file).and_then(|()| tx.has_changes().then(|| tx.next_seq()).transpose())
        };
        match runner.transact(WriteKind::Durable, unlink) {
            Ok(Some(seq)) if may_be_removing => {
                let mut activity = self.activity.lock();
                let recent = activity.of(&process, now);
                recent.listed.extend(has_listed.then(|| (dir.to_string(), now)));
                recent.applied.entry(dir.to_string()).or_default().push(seq);
            }
            Err(error) if error.kind != Kind::NotFound || !was_pending => {
                return Err(refuse(&runner, &file, error));
            }
            _ => {}
        }
        // `install` and `git apply` unlink a file and then create it exclusively.
        if file.survives_unlink() {
            self.hide(&process, &file);
        }
        Ok(())
    }

    /// A scratch file that is unlinked while it is open must not come back at its close. Nor must a file that
    /// the caller is creating, such as a lock file.
    fn discard_drafts(&self, thread: Thread, file: &File) -> bool {
        let path = file.to_string();
        let mut writers = self
            .handles_where(|handle| *handle.path == path && (handle.identity.write || handle.is_creating));
        writers.retain(|(_, handle)| file.is_scratch() || handle.is_creating && self.holds(thread, handle));
        for (id, handle) in &writers {
            self.end_reservation(handle, &mut handle.state.lock());
            self.update_handle(*id, |handle| {
                (handle.is_unlinked, handle.is_creating, handle.path) = (true, false, "".into())
            });
        }
        !writers.is_empty()
    }

    fn stage(&self, runner: Arc<Runner>, process: &NamedProcess, dir: &Dir, file: File) -> Result<()> {
        let stat =
            runner.read(|reader| tree::check_unlink(reader, &file).and_then(|()| tree::stat(reader, &file)));
        let version = stat.map_err(|error| refuse(&runner, &file, error))?.version;
        self.hide(process, &file);
        let (mut activity, now) = (self.activity.lock(), self.now());
        let (last, staged) = activity.of(process, now).staged.entry(dir.to_string()).or_default();
        *last = now;
        staged.push(StagedUnlink { file, runner, version, process: process.clone(), dir: dir.to_string() });
        Ok(())
    }

    /// Handles staged unlinks whose `rmdir` never came, as after `find -delete`. Keys and scratch files are
    /// deleted. The task's own files stay, and `errors` says so.
    pub(super) fn apply_expired_unlinks(&self) {
        let mut expired = self.activity.lock().expire(self.now());
        expired.retain(|staged| !staged.file.survives_unlink());
        let is_same_removal = |one: &StagedUnlink, other: &StagedUnlink| {
            (&one.process, &one.dir, &one.runner.caller().session)
                == (&other.process, &other.dir, &other.runner.caller().session)
        };
        for group in expired.chunk_by(is_same_removal) {
            let Some(first) = group.first() else { continue };
            let applied = first.runner.transact(WriteKind::Durable, |tx| {
                for StagedUnlink { file, version, .. } in group {
                    match file {
                        _ if stored_version(tx, file)? != Some(*version) => {}
                        File::Task(_, TaskEntry::Key(_)) | File::Scratch(..) => tree::unlink(tx, file)?,
                        _ => {
                            let warning = Kind::Forbidden.because(
                                "this was unlinked as if its task were being removed, and the task was not, so it stays",
                                format!("to delete it alone, run `crumbfs rm {file}`"),
                            );
                            tx.warn(file.to_string(), file.task(), warning)?;
                        }
                    }
                }
                tx.has_changes().then(|| tx.next_seq()).transpose()
            });
            match applied {
                // `rm -ri` may only be waiting for an answer.
                Ok(seq) => {
                    let mut activity = self.activity.lock();
                    activity
                        .of(&first.process, self.now())
                        .applied
                        .entry(first.dir.clone())
                        .or_default()
                        .extend(seq);
                }
                Err(error) => drop(refuse(&first.runner, &first.file, error)),
            }
        }
    }

    pub fn rmdir(&self, thread: Thread, parent: &Dir, name: &str) -> Result<()> {
        let (process, now) = (self.process(thread), self.now());
        let Node::Dir(dir) = self.find(thread, parent, name)? else {
            return Err(Kind::NotDirectory.because(format!("{name} is not a directory"), "use rm"));
        };
        let path = dir.to_string();
        let mut activity = self.activity.lock();
        let recent = activity.of(&process, now);
        let is_recursive = if self.is_nfs() {
            recent.is_emptying(&path, now)
        } else {
            is_recent(recent.listed.get(&path), now)
        };
        let (staged, applied) = (
            recent.staged.remove(&path).unwrap_or_default().1,
            recent.applied.remove(&path).unwrap_or_default(),
        );
        recent.hidden.retain(|hidden, _| !hidden.starts_with(&format!("{path}/")));
        // `git apply` and `patch` prune the parent of a file that they delete, expecting this answer.
        if staged.is_empty()
            && is_recent(recent.unlinked_in.get(&path), now)
            && !is_recursive
            && dir != Dir::Tasks
        {
            return Err(Kind::NotEmpty.because(format!("{path} is not empty"), "use rm -r"));
        }
        drop(activity);
        let put_back = |tx: &mut Tx| {
            // A file that has been saved again since stays as it is.
            applied.iter().rev().try_for_each(|seq| {
                tx.attempt(|tx| undo(tx, &Selection::Seq(*seq)), Result::is_ok).map(drop)
            })?;
            tx.set_summary("restored", format!("the files of {path}"));
            Ok(())
        };
        // Over NFS, only this last request shows that the removals before it were a wipe.
        if dir == Dir::Tasks && !applied.is_empty() {
            self.runner.transact(WriteKind::Durable, put_back)?;
        }
        self.refuse_wipe(thread, &process, &path, dir.live_task().is_none())?;
        let remove = |tx: &mut Tx| {
            for StagedUnlink { file, .. } in staged.iter().filter(|staged| staged.file.settled().is_scratch())
            {
                optional(tree::unlink(tx, file))?;
            }
            tree::rmdir(tx, &dir).and_then(|()| self.is_nfs().then(|| tx.next_seq()).transpose())
        };
        let removed = self.runner_for(thread).and_then(|runner| {
            if !applied.is_empty() {
                runner.transact(WriteKind::Durable, put_back)?;
            }
            runner.transact(WriteKind::Durable, remove)
        });
        if let Ok(Some(seq)) = removed {
            let mut activity = self.activity.lock();
            let recent = activity.of(&process, now);
            recent.unlinked_in.insert(Dir::Tasks.to_string(), now);
            recent.applied.entry(Dir::Tasks.to_string()).or_default().push(seq);
        }
        removed.map(drop).map_err(|error| {
            let target = Target::new(path.clone(), dir.live_task().map(|task| task.id));
            self.reporter(thread, &error).report(Outcome::Refused, target, error)
        })
    }
}

fn can_hold_up_removal(file: &File) -> bool {
    matches!(file, File::Task(_, TaskEntry::File(TaskFile::Owner | TaskFile::Field(Field::Needs))))
}
