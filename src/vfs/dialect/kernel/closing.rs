//! Deciding when a save has ended.
//!
//! The kernel sends a flush at every close of every copy of a descriptor, which can be too early. It sends
//! the release only after the command has ended, which is too late. So a save ends at the first flush after
//! which its opener no longer holds the file. The release is the fallback.

use crate::model::Result;
use crate::model::time::Span;
use crate::platform::{Pid, ProcessState, Thread};
use crate::vfs::mount_state::MountState;
use crate::vfs::open::draft::Phase;
use crate::vfs::open::handle::{Handle, HandleId, HandleState};
use crate::vfs::save::{commit, failure};

/// How long an open appender's lines wait to be committed.
const LINE_DELAY: Span = Span(1);

/// The draft as a flush found it. Its lock is not kept while a process is examined.
#[derive(Clone, Copy)]
struct DraftAtFlush {
    is_unsaved: bool,
    has_writes: bool,
    writer: Option<Pid>,
}

/// What a close means for the save.
enum AfterClose {
    StillOpen,
    /// The opener has closed the file, and this child carries the save on.
    HandedTo(Pid),
    OpenerClosed,
    /// For a process that cannot be seen, any flush that follows a write ends the save.
    AssumedClosed,
}

pub fn flush(mount: &MountState, thread: Thread, handle: &Handle) -> Result<()> {
    let draft = note_flush(handle)?;
    if !handle.identity.write && !draft.is_unsaved {
        return Ok(());
    }
    let after = match (mount.callers.pid(thread), handle.opener.pid) {
        (Some(closer), Some(opener)) if closer == opener => {
            let process_state = orphan_if_killed(mount, thread, handle);
            after_openers_close(mount, thread, handle, process_state, draft)
        }
        // A child that the opener has lent the file to. It ends nothing, but it may have been killed while it wrote.
        (Some(closer), Some(_)) => {
            if draft.is_unsaved && draft.writer == Some(closer) {
                orphan_if_killed(mount, thread, handle);
            }
            AfterClose::StillOpen
        }
        _ if draft.has_writes => AfterClose::AssumedClosed,
        _ => AfterClose::StillOpen,
    };
    match after {
        AfterClose::StillOpen => Ok(()),
        AfterClose::HandedTo(child) => {
            mount.files.update(handle.id, |handle| handle.opener.hand_over_to(Some(child)));
            Ok(())
        }
        AfterClose::OpenerClosed => {
            mount.files.update(handle.id, |handle| handle.opener.has_descriptor = false);
            end_save(mount, handle.id)
        }
        AfterClose::AssumedClosed => end_save(mount, handle.id),
    }
}

/// It takes the handle as it is now, since a rename or an unlink may have changed it.
fn end_save(mount: &MountState, id: HandleId) -> Result<()> {
    let handle = mount.files.get(id)?;
    commit::finish(mount, &handle, &mut handle.state.lock())
}

fn note_flush(handle: &Handle) -> Result<DraftAtFlush> {
    let draft = &mut handle.state.lock().draft;
    draft.note_flush();
    draft.check()?;
    Ok(DraftAtFlush { is_unsaved: draft.is_unsaved(), has_writes: draft.written > 0, writer: draft.writer })
}

/// Returns the state of the closing process.
fn orphan_if_killed(mount: &MountState, thread: Thread, handle: &Handle) -> ProcessState {
    let process_state = mount.callers.processes.process_state(thread);
    if process_state == ProcessState::Killed {
        handle.state.lock().draft.note_writer_killed();
    }
    process_state
}

fn after_openers_close(
    mount: &MountState,
    thread: Thread,
    handle: &Handle,
    process_state: ProcessState,
    draft: DraftAtFlush,
) -> AfterClose {
    let still_holds = match process_state {
        ProcessState::InExec => true,
        ProcessState::Running => has_another_descriptor(mount, thread, handle).unwrap_or(!draft.has_writes),
        ProcessState::Exiting | ProcessState::Killed => false,
    };
    if still_holds {
        return AfterClose::StillOpen;
    }
    // In `{ job & } > file`, a child was handed the file before anything was written.
    let awaits_writes = draft.is_unsaved && !draft.has_writes && process_state != ProcessState::Killed;
    if awaits_writes && let Some(child) = child_holding(mount, handle) {
        return AfterClose::HandedTo(child);
    }
    AfterClose::OpenerClosed
}

/// A process may have the file open several times over. It still holds this one only if it has a descriptor for each.
/// `None` if its descriptors cannot be seen.
fn has_another_descriptor(mount: &MountState, thread: Thread, handle: &Handle) -> Option<bool> {
    let before = mount.files.opens_like(handle);
    let descriptors = mount.callers.processes.descriptors(thread, handle.identity, before.held_now + 1)?;
    // Its other threads go on while the descriptors are counted, and each open that they made may have been counted.
    let opened_meanwhile = mount.files.opens_like(handle).made_later.saturating_sub(before.made_later);
    Some(descriptors >= before.held_now + opened_meanwhile)
}

fn child_holding(mount: &MountState, handle: &Handle) -> Option<Pid> {
    let processes = &mount.callers.processes;
    let holds = |child: &Pid| processes.descriptors(Thread(child.0), handle.identity, 1) == Some(1);
    processes.children(handle.opener.pid?).into_iter().find(holds)
}

pub fn release(mount: &MountState, handle: &Handle) {
    let state = &mut handle.state.lock();
    // A handle that only reads is never flushed, though it may have created its file.
    if handle.identity.write && state.draft.may_be_a_failed_open() {
        return;
    }
    let _ = commit::finish(mount, handle, state);
}

/// An appender that stays open commits its whole lines once a second.
pub fn commit_lines_of_appenders(mount: &MountState) {
    let is_appender =
        |handle: &Handle| handle.identity.append && handle.identity.write && !handle.is_unlinked();
    for handle in mount.files.matching(is_appender) {
        if let Some(mut state) = handle.state.try_lock()
            && let Err(error) = commit_lines_if_due(mount, &handle, &mut state)
        {
            failure::refuse_draft(&handle, &mut state, error);
        }
    }
}

fn commit_lines_if_due(mount: &MountState, handle: &Handle, state: &mut HandleState) -> Result<()> {
    let now = mount.now();
    let has_waited = state.draft.unsaved_since().is_some_and(|since| since.plus(LINE_DELAY) <= now);
    if !has_waited || !state.draft.is_append() || state.draft.is_orphaned() {
        return Ok(());
    }
    let Some(last_newline) = state.draft.bytes().iter().rposition(|byte| *byte == b'\n') else {
        return Ok(());
    };
    commit::commit_prefix(mount, handle, state, last_newline + 1)?;
    let draft = &mut state.draft;
    draft.buffer.take(last_newline + 1);
    draft.written = draft.size();
    draft.phase = if draft.written > 0 { Phase::Remainder(now) } else { Phase::Clean };
    Ok(())
}
