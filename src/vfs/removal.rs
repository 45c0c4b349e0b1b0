//! Listing, removing and renaming.
//!
//! Recursive removers unlink a directory's children and then call `rmdir`. So the unlinks of a process that
//! holds a task's directory open are staged, and its `rmdir` commits the whole removal at once.

use super::traces::{Listing, OpenDir, Process, Staged, is_recent};
use super::{Caller, HandleId, Vfs};
use crate::model::error::optional;
use crate::model::name::Part;
use crate::model::{Error, Kind, Result};
use crate::store::Outcome;
use crate::tree::{self, Dir, File, Node};

impl Vfs {
    fn process(&self, caller: Caller) -> Option<Process> {
        self.processes.pid(caller).map(|pid| Process { pid, name: self.processes.name(pid) })
    }

    pub(super) fn is_hidden(&self, caller: Caller, path: &str) -> bool {
        let hiders = self.traces.lock().hiders(path, self.store.clock().now());
        !hiders.is_empty() && self.process(caller).is_some_and(|process| hiders.contains(&process))
    }

    fn hide(&self, process: Option<&Process>, file: &File) {
        let now = self.store.clock().now();
        if let Some(process) = process {
            self.traces.lock().of(process, now).hidden.insert(file.to_string(), now);
        }
    }

    pub fn open_dir(&self, caller: Caller, dir: &Dir) -> Result<HandleId> {
        self.attr(caller, &Node::Dir(dir.clone()), None)?;
        let matters = matches!(dir, Dir::Root | Dir::Tasks) || dir.live_task().is_some();
        let process = if matters { self.process(caller) } else { None };
        let id = self.handles.lock().next_id();
        self.traces.lock().dirs.insert(id, OpenDir { dir: dir.clone(), process, listing: None });
        Ok(id)
    }

    /// The listing is taken at its start and kept, so one pass sees one state of the store.
    pub fn read_dir(&self, id: HandleId, from_start: bool) -> Result<Listing> {
        let open = self
            .traces
            .lock()
            .dirs
            .get(&id)
            .map(|open| (open.dir.clone(), open.process.clone(), open.listing.clone()));
        let (dir, process, kept) =
            open.ok_or_else(|| Kind::Invalid.because("the directory is not open", "open it again"))?;
        if let Some(kept) = kept.filter(|_| !from_start) {
            return Ok(kept);
        }
        let mut entries = self.read_store(|reader| tree::list(reader, &dir))?;
        let (mut traces, now) = (self.traces.lock(), self.store.clock().now());
        if let Some(process) = &process {
            let trace = traces.of(process, now);
            trace.listed.insert(dir.to_string(), now);
            trace.wiping = if dir == Dir::Root { Some(now) } else { trace.wiping };
            if !trace.hidden.is_empty() {
                entries.retain(|(name, _)| !is_recent(trace.hidden.get(&format!("{dir}/{name}")), now));
            }
        }
        let listing = Listing::new(entries);
        traces.dirs.entry(id).and_modify(|open| open.listing = Some(listing.clone()));
        Ok(listing)
    }

    pub fn close_dir(&self, id: HandleId) {
        self.traces.lock().dirs.remove(&id);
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

    fn refuse(&self, file: &File, error: Error) -> Error {
        self.explain(Outcome::Refused, file.to_string(), file.task(), error, Vec::new())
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

    /// Gives the node under its new name.
    pub fn rename(&self, caller: Caller, from: (&Dir, &str), to: (&Dir, &str)) -> Result<Node> {
        let refuse = |error| self.refuse_name(to.0, to.1, error);
        match self.find(from.0, from.1)? {
            Node::File(source) => {
                let target = tree::file_in(to.0, to.1).map_err(refuse)?;
                self.rename_file(caller, &source, &target).map(|()| Node::File(target))
            }
            Node::Dir(dir) => {
                let moved =
                    self.store.write(&self.actor, |tx| tree::rename_dir(tx, &dir, from.1, to.0, to.1));
                moved.map(Node::Dir).map_err(|error| self.refuse_name(from.0, from.1, error))
            }
            Node::Link(_) => Err(refuse(
                Kind::ReadOnly.because("the board is drawn, never written", "write the task's status"),
            )),
        }
    }

    fn rename_file(&self, caller: Caller, source: &File, target: &File) -> Result<()> {
        let (from, to) = (source.to_string(), target.to_string());
        let is_backup = target.is_scratch() && !source.is_scratch();
        // GIO renames its temporary file before it closes it, so the content may still be a draft.
        let followers = self.slots(|slot| !is_backup && *slot.path == from && slot.mark.write);
        let pid = self.processes.pid(caller);
        let own = followers
            .iter()
            .find(|(_, slot)| slot.is_creating || slot.opener == pid)
            .map(|(_, slot)| slot.state.lock());
        let mut own =
            own.filter(|open| open.dirty_since.is_some() && !open.appends && !open.writer_was_killed);
        let mut bytes = Vec::new();
        let moved = self.store.write(&self.actor, |tx| {
            bytes = own
                .as_ref()
                .map_or_else(|| tree::read(tx, source), |open| Ok(open.draft.bytes().to_vec()))?;
            tree::rename(tx, source, target, &bytes)
        });
        moved.map_err(|error| {
            self.explain(Outcome::Refused, to.clone(), target.task(), error, bytes.clone())
        })?;
        if let Some(open) = &mut own {
            open.dirty_since = None;
        }
        drop(own);
        for (id, _) in &followers {
            self.update_slot(*id, |slot| {
                (slot.file, slot.path, slot.is_creating) = (target.clone(), to.as_str().into(), false)
            });
        }
        if *target == File::Next {
            *self.views.next.lock() = bytes;
        }
        self.traces.lock().unhide(pid, &to);
        if is_backup {
            self.hide(self.process(caller).as_ref(), source);
        }
        Ok(())
    }
}
