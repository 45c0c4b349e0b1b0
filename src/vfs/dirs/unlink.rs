//! Unlinking a file.

use super::{names, staging, wipe};
use crate::commands::{Runner, WriteKind};
use crate::model::history::change::Seq;
use crate::model::task::field::Field;
use crate::model::task::name::TaskEntry;
use crate::model::task::record::TaskFile;
use crate::model::{Kind, Result};
use crate::platform::Thread;
use crate::tree::ambiguous::stored_as;
use crate::tree::{self, Dir, File, Node};
use crate::vfs::callers::{NamedProcess, refuse};
use crate::vfs::dialect::Dialect;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::Existence;
use crate::vfs::recent::hidden;

pub fn unlink(
    mount: &MountState,
    dialect: &dyn Dialect,
    thread: Thread,
    dir: &Dir,
    name: &str,
) -> Result<()> {
    let process = mount.callers.process(thread);
    let file = match names::find(mount, thread, dir, name)? {
        Node::File(file) if dir.is_writable() || file.is_scratch() => as_stored(mount, file)?,
        _ => return Err(wipe::refuse_fixed(mount, thread, &process, &names::path_in(dir, name))),
    };
    if !file.is_scratch() {
        wipe::check(mount, thread, &process, &file.to_string())?;
    }
    let runner = mount.callers.writer_of(thread, &file)?;
    let had_drafts = discard_drafts(mount, thread, &file);
    let is_in_task = dir.live_task().is_some();
    if is_in_task {
        let now = mount.now();
        let mut activity = mount.activity.lock();
        activity.of(&process, now).unlinked_in.insert(dir.to_string(), now);
        if !had_drafts && dialect.is_removing_task(&mut activity, &process, dir, now) {
            drop(activity);
            return staging::stage(mount, runner, &process, dir, file);
        }
    }
    match apply(&runner, &file) {
        Ok(Some(seq)) if is_in_task => remember_for_rmdir(mount, dialect, &process, dir, &file, seq),
        Ok(_) => {}
        Err(error) if error.kind == Kind::NotFound && had_drafts => {}
        Err(error) => return Err(refuse(&runner, &file, error)),
    }
    // `install` and `git apply` unlink a file and then create it exclusively.
    if file.survives_unlink() {
        hidden::hide(mount, &process, &file);
    }
    Ok(())
}

fn as_stored(mount: &MountState, file: File) -> Result<File> {
    if file.settled() == file { Ok(file) } else { mount.read_store(|reader| stored_as(reader, &file)) }
}

/// Returns its commit, if it changed the log.
fn apply(runner: &Runner, file: &File) -> Result<Option<Seq>> {
    runner.transact(WriteKind::Durable, |tx| {
        tree::unlink(tx, file)?;
        Ok(tx.own_change())
    })
}

/// A scratch file that is unlinked while it is open must not come back at its close. Nor must a file that the caller is
/// creating, such as a lock file. Returns whether there was any.
fn discard_drafts(mount: &MountState, thread: Thread, file: &File) -> bool {
    let path = file.to_string();
    let mut writers = mount.files.matching(|handle| *handle.path == path && handle.may_save());
    if !file.is_scratch() {
        writers.retain(|handle| handle.is_being_created() && handle.is_held_by(&mount.callers, thread));
    }
    for writer in &writers {
        writer.end_reservation(&mut writer.state.lock());
        mount.files.update(writer.id, |handle| {
            handle.existence = Existence::Unlinked;
            handle.path = "".into();
        });
    }
    !writers.is_empty()
}

/// Notes an unlink that may turn out to be part of its task's removal.
fn remember_for_rmdir(
    mount: &MountState,
    dialect: &dyn Dialect,
    process: &NamedProcess,
    dir: &Dir,
    file: &File,
    seq: Seq,
) {
    let now = mount.now();
    let mut activity = mount.activity.lock();
    let recent = activity.of(process, now);
    if recent.has_listed(dir, now) {
        recent.listed.insert(dir.to_string(), now);
    // In `rm -r tasks/42/* tasks/42` the shell did the listing, so an unlink with none may count too.
    } else if !dialect.can_follow(process) || can_hold_up_removal(file) {
        return;
    }
    recent.applied.entry(dir.to_string()).or_default().push(seq);
}

/// Such a file may have been unlinked so that the removal is allowed, and must not be put back.
fn can_hold_up_removal(file: &File) -> bool {
    matches!(file, File::Task(_, TaskEntry::File(TaskFile::Owner | TaskFile::Field(Field::Needs))))
}
