//! Renaming. A file that is moved onto another counts as a save of the target. Handles that are open for
//! writing then refer to the target.

use super::opening::{already_exists, stored_version};
use super::{Vfs, rewritten};
use crate::commands::{Target, WriteKind};
use crate::model::problem::Outcome;
use crate::model::{Kind, Result};
use crate::ops::blank;
use crate::platform::Thread;
use crate::tree::ambiguous::stored_as;
use crate::tree::{self, Dir, File, Node};

impl Vfs {
    /// Returns the node under its new name.
    pub fn rename(
        &self,
        thread: Thread,
        from: (&Dir, &str),
        to: (&Dir, &str),
        may_replace: bool,
    ) -> Result<Node> {
        let refuse = |error| self.refuse_name(thread, to.0, to.1, error);
        match self.find(thread, from.0, from.1)? {
            Node::File(source) => {
                let target = tree::file_in(to.0, to.1).map_err(refuse)?;
                self.rename_file(thread, &source, &target, may_replace).map(|()| Node::File(target))
            }
            Node::Dir(dir) => {
                let moved = self.runner_for(thread).and_then(|runner| {
                    runner.transact(WriteKind::Durable, |tx| tree::rename_dir(tx, &dir, from.1, to.0, to.1))
                });
                moved.map(Node::Dir).map_err(|error| self.refuse_name(thread, from.0, from.1, error))
            }
            Node::Link(_) => Err(refuse(
                Kind::ReadOnly.because("board/ is generated and read-only", "write the task's status"),
            )),
        }
    }

    fn rename_file(&self, thread: Thread, source: &File, target: &File, may_replace: bool) -> Result<()> {
        let (from, to) = (source.to_string(), target.to_string());
        let runner = self.writer_of(thread, target)?;
        let is_backup =
            target.is_scratch() && runner.read(|reader| stored_as(reader, source))?.is_backed_up_as(target);
        let (user, is_free) = (self.copy_user(thread, target, Some(&runner)), self.is_hidden(thread, &to));
        // GIO renames its temporary file before it closes it, so the content may still be a draft.
        let open_writers =
            self.handles_where(|handle| !is_backup && *handle.path == from && handle.identity.write);
        let pid = self.processes.pid(thread);
        let own_draft = open_writers
            .iter()
            .find(|(_, handle)| handle.is_creating || handle.opener == pid)
            .map(|(_, handle)| handle.state.lock());
        let mut own_draft = own_draft
            .filter(|state| state.dirty_since.is_some() && !state.appends && !state.writer_was_killed);
        let mut bytes = Vec::new();
        let moved = runner.transact(WriteKind::Durable, |tx| {
            bytes = own_draft
                .as_ref()
                .map_or_else(|| tree::read(tx, source), |state| Ok(state.draft.bytes().to_vec()))?;
            // The kernel has looked, but another mount may have made the file since.
            if !may_replace && !is_free && stored_version(tx, target)?.is_some() {
                return Err(already_exists(target));
            }
            // An NFS client may still have the source's content in its cache.
            if self.is_nfs()
                && bytes.is_empty()
                && !target.is_scratch()
                && stored_version(tx, target)?.is_some()
            {
                return Err(blank(&to));
            }
            let merged = tree::merged(tx, target, &bytes, &self.copies_of(user.as_ref()))?;
            tree::rename(tx, source, target, &merged)?;
            own_draft.iter().flat_map(|state| &state.reserved).try_for_each(|reserved| reserved.end(tx))?;
            rewritten::detect(tx, target, &bytes)
        });
        let rewritten = moved.map_err(|error| {
            // `next` has no history to keep a draft in.
            let draft = if *target == File::Next { Vec::new() } else { bytes.clone() };
            runner.report(Outcome::Refused, Target::file(target).keeping(draft), error)
        })?;
        self.remember_rewritten(pid, target, rewritten);
        self.remember_author(&runner, target);
        user.iter().for_each(|user| self.remember_written(user, &bytes));
        if let Some(state) = &mut own_draft {
            (state.dirty_since, state.untouched, state.reserved) = (None, None, None);
        }
        drop(own_draft);
        for (id, _) in &open_writers {
            self.update_handle(*id, |handle| {
                (handle.file, handle.path, handle.is_creating) = (target.clone(), to.as_str().into(), false);
                handle.copy_user.clone_from(&user);
            });
        }
        if *target == File::Next {
            *self.views.next.lock() = bytes;
        }
        self.activity.lock().unhide(pid, &to);
        if is_backup {
            self.hide(&self.process(thread), source);
        } else {
            self.locks.follow_rename(&from, &to);
        }
        Ok(())
    }
}
