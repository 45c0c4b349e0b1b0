//! Giving up a draft. `errors` says why, `.history` keeps its bytes, and later writes through its handle fail too.

use crate::commands::Target;
use crate::model::problem::Outcome;
use crate::model::{Error, Kind};
use crate::tree::File;
use crate::vfs::open::draft::Phase;
use crate::vfs::open::handle::{Handle, HandleState};

/// Keeping more than this of what was refused for its size would defeat the limit.
const MAX_KEPT_WHEN_TOO_BIG: usize = 1 << 20;

/// Returns the error.
pub fn refuse_draft(handle: &Handle, state: &mut HandleState, error: Error) -> Error {
    give_up(handle, state, Outcome::Refused, error)
}

pub fn abandon_for_killed_writer(handle: &Handle, state: &mut HandleState) {
    let cause = "the writer was killed before it closed the file, so the old value stays";
    give_up(handle, state, Outcome::Abandoned, Kind::Invalid.because(cause, "save it again"));
}

pub fn abandon_at_end_of_mount(handle: &Handle, state: &mut HandleState) {
    let cause = "the mount ended while the file was open, so the old value stays";
    give_up(handle, state, Outcome::Abandoned, Kind::Invalid.because(cause, "save it again"));
}

fn give_up(handle: &Handle, state: &mut HandleState, outcome: Outcome, error: Error) -> Error {
    if !error.kind.is_system_failure() {
        handle.end_reservation(state);
    }
    let bytes = state.draft.take();
    state.draft.phase = Phase::Failed(error.clone());
    handle.runner.report(outcome, keeping(&handle.file, bytes, &error), error)
}

/// The file, with what can be kept of the bytes that it was not saved with.
pub fn keeping(file: &File, bytes: Vec<u8>, error: &Error) -> Target {
    let is_too_big =
        matches!(error.kind, Kind::NoSpace | Kind::TooLarge) && bytes.len() > MAX_KEPT_WHEN_TOO_BIG;
    let has_no_history = *file == File::Next;
    if is_too_big || has_no_history { Target::file(file) } else { Target::file(file).keeping(bytes) }
}
