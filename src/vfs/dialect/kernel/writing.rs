//! Writing to a draft. Whatever can be refused is refused during the `write` call, because a shell's `echo`
//! ignores the result of `close`.

use crate::commands::WriteKind;
use crate::model::error::optional;
use crate::model::{Kind, Result, limits};
use crate::ops::Mode;
use crate::ops::graph::links;
use crate::platform::Pid;
use crate::store::{Reservation, Store, Tx};
use crate::tree;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::draft::{Draft, SavedSoFar};
use crate::vfs::open::handle::{Handle, HandleState};
use crate::vfs::open::reservation::Reserved;
use crate::vfs::save::{admission, commit, failure};

/// What a commit needs on disk besides its value.
const COMMIT_BYTES: u64 = 64 << 10;

pub fn write(
    mount: &MountState,
    handle: &Handle,
    writer: Option<Pid>,
    offset: u64,
    data: &[u8],
) -> Result<()> {
    let state = &mut handle.state.lock();
    state.draft.check()?;
    state.draft.writer = writer;
    let written = add_to_draft(mount, handle, state, offset, data).and_then(|start| {
        if handle.file.commits_in_write() {
            commit_now(mount, handle, state)
        } else {
            accept(mount, handle, state, start)
        }
    });
    written.map_err(|error| failure::refuse_draft(handle, state, error))
}

/// Returns where in the draft the data begins.
fn add_to_draft(
    mount: &MountState,
    handle: &Handle,
    state: &mut HandleState,
    offset: u64,
    data: &[u8],
) -> Result<usize> {
    if starts_value_afresh(handle, &state.draft, offset) {
        state.draft.take();
        state.draft.saved_so_far = None;
    } else if !state.draft.has_begun() && !state.draft.is_append() {
        load_old_value(mount, handle, state)?;
    }
    state.draft.note_change(mount.now());
    // The kernel's offset for an append can be stale.
    let start = if handle.identity.append { state.draft.size() as u64 } else { offset };
    state.draft.write_at(start, data)?;
    Ok(start as usize)
}

fn starts_value_afresh(handle: &Handle, draft: &Draft, offset: u64) -> bool {
    let is_at_start = if handle.identity.append { draft.written == 0 } else { offset == 0 };
    handle.file.is_one_value() && !draft.is_append() && is_at_start
}

fn load_old_value(mount: &MountState, handle: &Handle, state: &mut HandleState) -> Result<()> {
    let old = match &state.image {
        // A shared text is edited as it was read, and merged afterwards.
        Some(as_read) if handle.file.merged_address().is_some() => Some(as_read.clone()),
        _ => optional(mount.contents.image(mount.runner(), &handle.file))?,
    };
    match old {
        Some(old) => state.draft.buffer.write_at(0, &old.bytes),
        None => Ok(()),
    }
}

fn commit_now(mount: &MountState, handle: &Handle, state: &mut HandleState) -> Result<()> {
    let bytes = state.draft.bytes().to_vec();
    let claimed = commit::commit_all(mount, handle, state)?;
    state.draft.saved_so_far = Some(SavedSoFar { bytes, claimed });
    Ok(())
}

/// Checks that the draft could be saved now. `start` is where the latest write began.
fn accept(mount: &MountState, handle: &Handle, state: &mut HandleState, start: usize) -> Result<()> {
    let draft = &state.draft;
    let stored_size = check_writer(handle, draft)?;
    limits::check_size(draft.size_when_saved(stored_size))?;
    check_room(mount.store(), draft.size() as u64)?;
    // A field or front matter can be wrong in ways that only saving it shows.
    let to_try = tree::check_draft(&handle.file, draft.written_bytes(), start, draft.mode)?;
    match to_try {
        Some(so_far) => state.reserved = try_save(mount, handle, state, so_far)?,
        None if draft.is_accepted() => mount.store().check_present()?,
        None => mount.store().check_writable(mount.runner().caller())?,
    }
    state.draft.note_accepted();
    Ok(())
}

/// Refuses a writer that has lost its right to the file since the open. Returns the size that is stored.
fn check_writer(handle: &Handle, draft: &Draft) -> Result<u64> {
    // An append that was accepted goes on to its end, so that no command adds only its first lines.
    let stored = if draft.is_append() && draft.is_accepted() {
        handle.runner.read(|reader| optional(tree::stat(reader, &handle.file)))?
    } else {
        admission::still_admitted(handle)?.stored
    };
    Ok(stored.map_or(0, |stored| stored.size))
}

/// Refuses a disk that is too full for the commit.
fn check_room(store: &Store, size: u64) -> Result<()> {
    let Some(disk) = store.location().file().and_then(|file| rustix::fs::statvfs(file).ok()) else {
        return Ok(());
    };
    let reports_its_size = disk.f_blocks > 0;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    // The value is written twice: to the log and as the current value.
    if reports_its_size && free < 2 * size + COMMIT_BYTES {
        return Err(Kind::NoSpace.because("the store's disk is full", "free some space and save again"));
    }
    Ok(())
}

/// Saves the draft so far and takes that back, but reserves the links that it makes. Returns the file's reservation.
fn try_save(
    mount: &MountState,
    handle: &Handle,
    state: &HandleState,
    so_far: &[u8],
) -> Result<Option<Reserved>> {
    let earlier = state.reserved.as_ref();
    let save_and_find_links = |tx: &mut Tx| {
        commit::save_in(tx, mount, handle, &state.draft, so_far)?;
        links::made_in(tx)
    };
    handle.runner.transact(WriteKind::Renewal, |tx| {
        if let Some(earlier) = earlier {
            earlier.end(tx)?;
        }
        let keep_nothing = |_: &_| false;
        let links = tx.attempt(save_and_find_links, keep_nothing)??;
        if links.is_empty() && earlier.is_none() {
            return Ok(None);
        }
        let path = earlier.and_then(|earlier| earlier.what.path.clone());
        Reserved::make(tx, earlier, Reservation { path, links }).map(Some)
    })
}

pub fn truncate(mount: &MountState, handle: &Handle, size: u64) -> Result<()> {
    let state = &mut handle.state.lock();
    state.draft.check()?;
    resize(mount, handle, state, size).map_err(|error| failure::refuse_draft(handle, state, error))
}

fn resize(mount: &MountState, handle: &Handle, state: &mut HandleState, size: u64) -> Result<()> {
    let is_whole_file = state.draft.is_whole_file();
    if is_whole_file && state.draft.size() as u64 == size && !state.draft.is_unsaved() {
        return Ok(());
    }
    if !is_whole_file {
        // The draft becomes the whole file: the old value, and then whatever an appender has added.
        let appended = state.draft.buffer.take_all();
        state.draft.mode = Mode::Replace;
        if size > 0 {
            load_old_value(mount, handle, state)?;
        }
        state.draft.buffer.write_at(state.draft.size() as u64, &appended)?;
    }
    if !state.draft.is_orphaned() {
        state.draft.note_change(mount.now());
    }
    state.draft.resize(size)
}
