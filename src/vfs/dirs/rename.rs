//! Renaming. A file that is moved onto another counts as a save of the target. Handles that are open for
//! writing then refer to the target.

use std::sync::Arc;

use super::names;
use crate::commands::{Runner, WriteKind};
use crate::model::problem::Outcome;
use crate::model::{Kind, Result};
use crate::platform::{Pid, Thread};
use crate::store::Tx;
use crate::tree::ambiguous::stored_as;
use crate::tree::{self, Dir, File, Node};
use crate::vfs::copies::table::CopyUser;
use crate::vfs::dialect::Dialect;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::draft::Phase;
use crate::vfs::open::handle::{Existence, Handle, HandleState};
use crate::vfs::recent::activity::RewrittenSave;
use crate::vfs::recent::{hidden, rewritten};
use crate::vfs::save::admission::{already_exists, stored_version};
use crate::vfs::save::failure;

pub fn rename(
    mount: &MountState,
    dialect: &dyn Dialect,
    thread: Thread,
    (from_dir, from_name): (&Dir, &str),
    (to_dir, to_name): (&Dir, &str),
    may_replace: bool,
) -> Result<Node> {
    let refuse_target = |error| names::refuse(mount, thread, to_dir, to_name, error);
    match names::find(mount, thread, from_dir, from_name)? {
        Node::File(source) => {
            let target = tree::file_in(to_dir, to_name).map_err(refuse_target)?;
            let pid = mount.callers.pid(thread);
            let runner = mount.callers.writer_of(thread, &target)?;
            let copy_user = CopyUser::writing(&mount.callers, pid, &target, &runner);
            let may_replace = may_replace || hidden::is_hidden(mount, thread, &target.to_string());
            FileMove {
                mount,
                dialect,
                pid,
                runner,
                copy_user,
                source: &source,
                target: &target,
                may_replace,
            }
            .run()?;
            Ok(Node::File(target))
        }
        Node::Dir(dir) => {
            let moved = mount.callers.runner_for(thread).and_then(|runner| {
                runner
                    .transact(WriteKind::Durable, |tx| tree::rename_dir(tx, &dir, from_name, to_dir, to_name))
            });
            moved.map(Node::Dir).map_err(|error| names::refuse(mount, thread, from_dir, from_name, error))
        }
        Node::KeptLink(_) => {
            Err(refuse_target(Kind::ReadOnly.because("snapshots are read-only", "copy it instead")))
        }
        Node::Link(_) => Err(refuse_target(
            Kind::ReadOnly.because("board/ is generated and read-only", "write the task's status"),
        )),
    }
}

/// One `rename` request for a file.
struct FileMove<'a> {
    mount: &'a MountState,
    dialect: &'a dyn Dialect,
    pid: Option<Pid>,
    runner: Arc<Runner>,
    copy_user: Option<CopyUser>,
    source: &'a File,
    target: &'a File,
    may_replace: bool,
}

impl FileMove<'_> {
    fn run(&self) -> Result<()> {
        // The source is only copied to its backup. The editor is about to create it again.
        if self.is_backup()? {
            self.save(None)?;
            hidden::hide(self.mount, &self.mount.callers.named(self.pid), self.source);
            return Ok(());
        }
        let from = self.source.to_string();
        let writers = self.mount.files.matching(|handle| *handle.path == from && handle.identity.write);
        self.save_with_own_draft(&writers)?;
        for writer in &writers {
            self.mount.files.update(writer.id, |handle| self.point_at_target(handle));
        }
        self.mount.locks.follow_rename(&from, &self.target.to_string());
        Ok(())
    }

    fn is_backup(&self) -> Result<bool> {
        if !self.target.is_scratch() {
            return Ok(false);
        }
        let source = self.runner.read(|reader| stored_as(reader, self.source))?;
        Ok(source.is_backed_up_as(self.target))
    }

    /// GIO renames its temporary file before it closes it, so the content may still be a draft.
    fn save_with_own_draft(&self, writers: &[Handle]) -> Result<()> {
        let own = writers.iter().find(|handle| handle.is_being_created() || handle.opener.pid == self.pid);
        let Some(own) = own else { return self.save(None) };
        let mut state = own.state.lock();
        if !state.draft.is_unsaved() || state.draft.is_append() || state.draft.is_orphaned() {
            drop(state);
            return self.save(None);
        }
        self.save(Some(&state))?;
        state.draft.phase = Phase::Clean;
        state.reserved = None;
        Ok(())
    }

    /// Moves the draft of `open`, or else what is stored as the source.
    fn save(&self, open: Option<&HandleState>) -> Result<()> {
        let mut bytes = Vec::new();
        let saved = self.runner.transact(WriteKind::Durable, |tx| {
            bytes = match open {
                Some(state) => state.draft.bytes().to_vec(),
                None => tree::read(tx, self.source)?,
            };
            self.move_in(tx, &bytes)?;
            if let Some(reserved) = open.and_then(|state| state.reserved.as_ref()) {
                reserved.end(tx)?;
            }
            rewritten::detect(tx, self.target, &bytes)
        });
        match saved {
            Ok(rewritten) => {
                self.remember(&bytes, rewritten);
                Ok(())
            }
            Err(error) => {
                Err(self.runner.report(Outcome::Refused, failure::keeping(self.target, bytes, &error), error))
            }
        }
    }

    fn move_in(&self, tx: &mut Tx, bytes: &[u8]) -> Result<()> {
        // The kernel has looked, but another mount may have made the file since.
        if !self.may_replace && stored_version(tx, self.target)?.is_some() {
            return Err(already_exists(self.target));
        }
        self.dialect.check_move(tx, self.target, bytes)?;
        let merged =
            tree::merged(tx, self.target, bytes, &self.mount.copies.seen_by(self.copy_user.as_ref()))?;
        tree::rename(tx, self.source, self.target, &merged)
    }

    fn remember(&self, bytes: &[u8], rewritten: Option<RewrittenSave>) {
        if let Some(save) = rewritten {
            rewritten::remember(self.mount, self.pid, self.target, save);
        }
        if let Some(user) = &self.copy_user {
            self.mount.copies.note_written(user, bytes);
        }
        self.mount.contents.note_saved(self.target, bytes);
        self.mount.unsettled.note_saved(&self.runner, self.target);
        self.mount.activity.lock().unhide(self.pid, &self.target.to_string());
    }

    fn point_at_target(&self, handle: &mut Handle) {
        handle.file = self.target.clone();
        handle.path = self.target.to_string().into();
        handle.admission = None;
        handle.existence = Existence::Stored;
        handle.copy_user.clone_from(&self.copy_user);
    }
}
