//! Committing a draft.

use super::admission::stored_version;
use super::failure;
use crate::commands::WriteKind;
use crate::model::time::Time;
use crate::model::{Kind, Result, TaskId};
use crate::ops::Mode;
use crate::ops::claim::taking;
use crate::store::{Reader, Tx};
use crate::tree::{self, File};
use crate::vfs::callers::refuse;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::draft::{Draft, Phase, SavedSoFar};
use crate::vfs::open::handle::{Handle, HandleState};
use crate::vfs::recent::activity::RewrittenSave;
use crate::vfs::recent::rewritten;

/// What a commit did, besides storing the bytes.
#[derive(Default)]
struct Committed {
    /// The task that a save of `next` or `owner` newly claimed.
    claimed: Option<TaskId>,
    rewritten: Option<RewrittenSave>,
}

/// Ends a save: commits the draft, or abandons it if its writer was killed.
pub fn finish(mount: &MountState, handle: &Handle, state: &mut HandleState) -> Result<()> {
    state.draft.check()?;
    if !state.draft.is_unsaved() || handle.is_unlinked() {
        return Ok(());
    }
    if state.draft.is_orphaned() {
        failure::abandon_for_killed_writer(handle, state);
        return Ok(());
    }
    match commit_all(mount, handle, state) {
        Ok(_) => Ok(()),
        // More may yet be written through this handle, so it does not fail.
        Err(error) if error.kind == Kind::Blank => {
            state.draft.phase = if state.draft.awaits_text() { Phase::AwaitingText } else { Phase::Clean };
            refuse(&handle.runner, &handle.file, error);
            Ok(())
        }
        Err(error) => Err(failure::refuse_draft(handle, state, error)),
    }
}

/// Commits the whole draft. Returns the task that it newly claimed.
pub fn commit_all(mount: &MountState, handle: &Handle, state: &mut HandleState) -> Result<Option<TaskId>> {
    let claimed = commit_prefix(mount, handle, state, state.draft.size())?;
    let draft = &mut state.draft;
    draft.phase = Phase::Clean;
    // What an appender writes next is added to whatever the value is by then.
    if handle.identity.append && !handle.file.is_one_value() {
        draft.mode = Mode::Append;
    }
    if draft.is_append() {
        draft.take();
    }
    Ok(claimed)
}

/// Commits the first `length` bytes of the draft, and leaves the draft as it is.
pub fn commit_prefix(
    mount: &MountState,
    handle: &Handle,
    state: &mut HandleState,
    length: usize,
) -> Result<Option<TaskId>> {
    let bytes = &state.draft.bytes()[..length];
    let committed = match claim_ahead_of_lock(handle, state, bytes)? {
        Some(id) => Some(Committed { claimed: Some(id), rewritten: None }),
        None => handle
            .runner
            .transact(write_kind(handle, &state.draft), |tx| commit_in(tx, mount, handle, state, bytes))?,
    };
    if let Some(committed) = &committed {
        remember(mount, handle, &state.draft, bytes, committed);
    }
    mount.files.note_saved(handle.id);
    state.image = None;
    state.reserved = None;
    Ok(committed.and_then(|committed| committed.claimed))
}

/// On a server, most claims of `next` need not wait for the write lock.
fn claim_ahead_of_lock(handle: &Handle, state: &HandleState, bytes: &[u8]) -> Result<Option<TaskId>> {
    if handle.file != File::Next || state.draft.saved_so_far.is_some() || state.reserved.is_some() {
        return Ok(None);
    }
    handle.runner.ahead(&mut |tx| tree::claim_ahead(tx, bytes))
}

/// A new claim is sure to change the log, so it is not first tried as a renewal.
fn write_kind(handle: &Handle, draft: &Draft) -> WriteKind {
    let is_new_claim = handle.file.may_renew() && handle.is_being_created() && draft.saved_so_far.is_none();
    if is_new_claim { WriteKind::Durable } else { WriteKind::of_save(&handle.file) }
}

/// Returns `None` if the draft only empties a file that someone has saved since it was opened.
fn commit_in(
    tx: &mut Tx,
    mount: &MountState,
    handle: &Handle,
    state: &HandleState,
    bytes: &[u8],
) -> Result<Option<Committed>> {
    if let Some(reserved) = &state.reserved {
        reserved.end(tx)?;
    }
    if let Phase::Emptied(emptied) = state.draft.phase
        && stored_version(tx, &handle.file)? != emptied.version
    {
        return Ok(None);
    }
    let claimed = save_in(tx, mount, handle, &state.draft, bytes)?;
    let rewritten = match state.draft.mode {
        Mode::Replace => rewritten::detect(tx, &handle.file, bytes)?,
        Mode::Append => None,
    };
    Ok(Some(Committed { claimed, rewritten }))
}

/// Saves these bytes of the draft in a transaction. Returns the task that they newly claimed.
pub fn save_in(
    tx: &mut Tx,
    mount: &MountState,
    handle: &Handle,
    draft: &Draft,
    bytes: &[u8],
) -> Result<Option<TaskId>> {
    let file = &handle.file;
    if let Some(earlier) = &draft.saved_so_far
        && amend(tx, file, earlier, bytes)?
    {
        return Ok(earlier.claimed);
    }
    let bytes = match draft.mode {
        Mode::Replace => tree::merged(tx, file, bytes, &mount.copies.seen_by(handle.copy_user.as_ref()))?,
        Mode::Append => bytes.into(),
    };
    let held_since = claim_time(tx, file)?;
    let claimed_from_next = match draft.is_accepted() {
        true => tree::save_accepted(tx, file, &bytes, draft.mode)?,
        false => tree::save(tx, file, &bytes, draft.mode)?,
    };
    // Only a claim that this write made may be renamed by the next write.
    let is_new_claim = claim_time(tx, file)? != held_since;
    Ok(if is_new_claim { file.task() } else { claimed_from_next })
}

/// A name or a message can arrive in several writes, as `al` and then `ice`. Returns whether these bytes only went on
/// with what the earlier writes saved.
fn amend(tx: &mut Tx, file: &File, earlier: &SavedSoFar, bytes: &[u8]) -> Result<bool> {
    match earlier.claimed {
        Some(id) => taking::amend(tx, id, &earlier.bytes, bytes).map(|()| true),
        None => tree::amend_message(tx, file, &earlier.bytes, bytes),
    }
}

/// For a task's `owner`, when its holder claimed it.
fn claim_time(reader: &Reader, file: &File) -> Result<Option<Time>> {
    let Some(id) = file.task().filter(|_| file.may_renew()) else { return Ok(None) };
    let holder = reader.task(id)?.and_then(|task| task.state.holder);
    Ok(holder.map(|holder| holder.since))
}

fn remember(mount: &MountState, handle: &Handle, draft: &Draft, bytes: &[u8], committed: &Committed) {
    if let Some(user) = &handle.copy_user {
        match draft.mode {
            Mode::Replace => mount.copies.note_written(user, bytes),
            Mode::Append => mount.copies.note_appended(user, bytes),
        }
    }
    if let Some(save) = committed.rewritten {
        rewritten::remember(mount, draft.writer, &handle.file, save);
    }
    mount.contents.note_saved(&handle.file, bytes);
    mount.unsettled.note_saved(&handle.runner, &handle.file);
}
