//! Removing.
//!
//! Recursive removers unlink a directory's children and then call `rmdir`. So the unlinks of a process that
//! holds a task's directory open are staged, and its `rmdir` commits the whole removal at once.

use super::traces::{Process, Staged, is_recent};
use super::{Caller, Vfs};
use crate::model::error::optional;
use crate::model::name::Part;
use crate::model::{Kind, Result};
use crate::store::Outcome;
use crate::tree::{self, Dir, File, Node};

impl Vfs {
    pub(super) fn process(&self, caller: Caller) -> Option<Process> {
        self.processes.pid(caller).map(|pid| Process { pid, name: self.processes.name(pid) })
    }

    pub(super) fn is_hidden(&self, caller: Caller, path: &str) -> bool {
        let hiders = self.traces.lock().hiders(path, self.store.clock().now());
        !hiders.is_empty() && self.process(caller).is_some_and(|process| hiders.contains(&process))
    }

    pub(super) fn hide(&self, process: Option<&Process>, file: &File) {
        let now = self.store.clock().now();
        if let Some(process) = process {
            self.traces.lock().of(process, now).hidden.insert(file.to_string(), now);
        }
    }

    /// Refuses a process that is deleting from `tasks/`, the root or above. `is_fixed` says that this very
    /// attempt gives it away. Only the first refusal of a wipe goes into `errors`.
    fn guard(&self, process: Option<&Process>, path: &str, is_fixed: bool) -> Result<()> {
        let (mut traces, now) = (self.traces.lock(), self.store.clock().now());
        let is_above = traces
            .holds(process, |open| open.dir == Dir::Tasks || open.dir == Dir::Root && open.listing.is_some());
        let mut trace = process.map(|process| traces.of(process, now));
        if !is_fixed
            && !is_above
            && !trace.as_ref().is_some_and(|trace| is_recent(trace.wiping.as_ref(), now))
        {
            return Ok(());
        }
        let is_first = trace.as_mut().is_some_and(|trace| {
            trace.wiping = Some(now);
            !is_recent(trace.unlinked_in.insert(Dir::Root.to_string(), now).as_ref(), now)
        });
        drop(traces);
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
            self.explain(Outcome::Refused, path.to_owned(), None, error, Vec::new())
        } else {
            error
        })
    }

    pub fn unlink(&self, caller: Caller, dir: &Dir, name: &str) -> Result<()> {
        let (process, now) = (self.process(caller), self.store.clock().now());
        let file = match self.find(dir, name)? {
            Node::File(file) if dir.is_writable() => file,
            _ => return self.guard(process.as_ref(), format!("{dir}/{name}").trim_start_matches("./"), true),
        };
        if !file.is_scratch() {
            self.guard(process.as_ref(), &file.to_string(), false)?;
        }
        if let (Some(process), Some(task)) = (&process, dir.live_task()) {
            let mut traces = self.traces.lock();
            traces.of(process, now).unlinked_in.insert(dir.to_string(), now);
            if traces.holds(Some(process), |open| open.dir.live_task().is_some_and(|held| held.id == task.id))
            {
                drop(traces);
                return self.stage(process, dir, file);
            }
        }
        let was_pending = self.discard_drafts(&file);
        match self.store.write(&self.actor, |tx| tree::unlink(tx, &file)) {
            Err(error) if error.kind == Kind::NotFound && was_pending => {}
            other => other.map_err(|error| self.refuse(&file, error))?,
        }
        // `install` and `git apply` unlink a file and then create it exclusively.
        if file.outlasts_unlink() {
            self.hide(process.as_ref(), &file);
        }
        Ok(())
    }

    /// A scratch file that is unlinked while it is open must not come back at its close.
    fn discard_drafts(&self, file: &File) -> bool {
        let path = file.to_string();
        let slots = self.slots(|slot| *slot.path == path && slot.mark.write && file.is_scratch());
        for (id, _) in &slots {
            self.update_slot(*id, |slot| {
                (slot.is_unlinked, slot.is_creating, slot.path) = (true, false, "".into())
            });
        }
        !slots.is_empty()
    }

    fn stage(&self, process: &Process, dir: &Dir, file: File) -> Result<()> {
        let stat = self
            .read_store(|reader| tree::check_unlink(reader, &file).and_then(|()| tree::stat(reader, &file)));
        let version = stat.map_err(|error| self.refuse(&file, error))?.version;
        self.hide(Some(process), &file);
        let (mut traces, now) = (self.traces.lock(), self.store.clock().now());
        let (last, staged) = traces.of(process, now).staged.entry(dir.to_string()).or_default();
        *last = now;
        staged.push(Staged { file, version });
        Ok(())
    }

    /// With no `rmdir` to follow, as after `find -delete`, the keys are deleted and the rest lapses.
    pub(super) fn settle_unlinks(&self) {
        let mut lapsed = self.traces.lock().expire(self.store.clock().now());
        lapsed.retain(|staged| matches!(staged.file, File::Task(_, Part::Key(_)) | File::Scratch(..)));
        let Some(first) = lapsed.first() else { return };
        let settled = self.store.write(&self.actor, |tx| {
            for Staged { file, version } in &lapsed {
                if optional(tree::stat(tx, file))?.is_some_and(|stat| stat.version == *version) {
                    tree::unlink(tx, file)?;
                }
            }
            Ok(())
        });
        if let Err(error) = settled {
            self.refuse(&first.file, error);
        }
    }

    pub fn rmdir(&self, caller: Caller, parent: &Dir, name: &str) -> Result<()> {
        let (process, now) = (self.process(caller), self.store.clock().now());
        let Node::Dir(dir) = self.find(parent, name)? else {
            return Err(Kind::NotDirectory.because(format!("{name} is not a directory"), "use rm"));
        };
        let path = dir.to_string();
        let mut staged = Vec::new();
        if let Some(process) = &process {
            let mut traces = self.traces.lock();
            let trace = traces.of(process, now);
            staged = trace.staged.remove(&path).unwrap_or_default().1;
            trace.hidden.retain(|hidden, _| !hidden.starts_with(&format!("{path}/")));
            // `git apply` and `patch` prune the parent of a file that they delete, expecting this answer.
            if staged.is_empty()
                && is_recent(trace.unlinked_in.get(&path), now)
                && !is_recent(trace.listed.get(&path), now)
            {
                return Err(Kind::NotEmpty.because(format!("{path} is not empty"), "use rm -r"));
            }
        }
        self.guard(process.as_ref(), &path, dir.live_task().is_none())?;
        let removed = self.store.write(&self.actor, |tx| {
            for Staged { file, .. } in staged.iter().filter(|staged| staged.file.is_scratch()) {
                optional(tree::unlink(tx, file))?;
            }
            tree::rmdir(tx, &dir)
        });
        removed.map_err(|error| {
            self.explain(Outcome::Refused, path, dir.live_task().map(|task| task.id), error, Vec::new())
        })
    }
}
