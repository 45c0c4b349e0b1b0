//! Handing work to another machine through a git remote.
//!
//! Each step is one transaction or one atomic push, and what has been sent is learned from the remote
//! itself. So a sync that is killed at any moment is simply run again.

mod hints;
mod remote;
mod state;

use std::fmt;
use std::ops::Range;

use serde::Serialize;

pub use self::hints::{RemoteTracker, hints};
pub use self::remote::Remote;
use self::state::SyncState;
pub use self::state::on_remotes;
use super::merge;
use super::records::{self, LogRecord, Position};
use crate::model::change::Seq;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::numbers;
use crate::store::{Actor, Reader, Store};

/// Numbers are reserved in blocks of this many, when fewer than [`SPARE`] are left.
const BLOCK: u64 = 1000;
pub const SPARE: u64 = 300;
const MAX_ATTEMPTS: u32 = 12;

#[derive(Clone, Copy)]
pub struct Request {
    pub pull: bool,
    pub push: bool,
    /// How many unused numbers this store should have afterwards.
    pub spare: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub pulled: usize,
    pub pushed: usize,
    pub is_first_push: bool,
    pub warnings: Vec<String>,
}

pub fn run(store: &Store, actor: &Actor, remote: &Remote, request: Request) -> Result<Report> {
    let (mut report, mut tip) = (Report::default(), remote.fetch()?);
    for attempt in 0..MAX_ATTEMPTS {
        let mut state = receive(store, actor, remote, tip.as_deref(), request, &mut report)?;
        if tip.is_none() && !request.push {
            report
                .warnings
                .push("the remote has no task state yet; run `crumbfs push` where the work is".to_owned());
            return Ok(report);
        }
        let mut file = Vec::new();
        let (head, block, count) = store.read(actor, |reader| {
            let (head, block) = (reader.head()?, next_block(reader, state.reserved, request.spare)?);
            let gaps = if request.push { state.gaps(head) } else { Vec::new() };
            let commits = gaps.into_iter().flat_map(|gap| reader.commits_in(gap.start, gap.end));
            let reserved = block.as_ref().map_or(state.reserved, |block| block.end);
            Ok((head, block, records::write(reader, &mut file, Some(reserved), commits)?))
        })?;
        if count == 0 && block.is_none() {
            return Ok(report);
        }
        let refusal = match remote.push(tip.as_deref(), &file) {
            Ok(pushed) => {
                (report.pushed, report.is_first_push) = (count, count > 0 && !state.has_pushed);
                state.has_pushed |= count > 0;
                state.has.extend(request.push.then_some(1..head + 1));
                state.reserved = block.as_ref().map_or(state.reserved, |block| block.end);
                state.tip = if state.tip == tip { Some(pushed) } else { state.tip };
                return store
                    .write(actor, |tx| numbers::add_block(tx, block).and_then(|()| state.save(tx, remote)))
                    .map(|()| report);
            }
            Err(refusal) => refusal,
        };
        std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(0..=40 * u64::from(attempt))));
        let moved = remote.fetch()?;
        match (moved == tip, request.push) {
            (false, _) => tip = moved,
            (true, true) => return Err(refusal),
            (true, false) => {
                report.warnings.push(format!(
                    "no task numbers could be reserved, so few or none can be made here: {}",
                    refusal.cause
                ));
                return Ok(report);
            }
        }
    }
    Err(Kind::Busy.because("other machines kept pushing first", "run this again"))
}

/// Reads what is new on the remote, and merges it if asked to.
fn receive(
    store: &Store,
    actor: &Actor,
    remote: &Remote,
    tip: Option<&str>,
    request: Request,
    report: &mut Report,
) -> Result<SyncState> {
    let mut state = store.read(actor, |reader| SyncState::load(reader, remote))?;
    // A ref that was deleted or rewritten may have lost anything, so everything is compared again.
    if !tip.is_some_and(|tip| state.tip.as_deref().is_none_or(|known| remote.descends(tip, known))) {
        (state.tip, state.has) = (None, Vec::new());
    }
    let Some(tip) = tip.filter(|tip| state.tip.as_deref() != Some(tip)) else { return Ok(state) };
    let mut records: Vec<LogRecord> = Vec::new();
    for (push, file) in remote.read(state.tip.as_deref(), tip)? {
        let not_text =
            |error: Error| Position { push: Some(push.as_str().into()), line: 1 }.refuse(error.cause, "");
        let (header, more) = records::read(text::utf8(&file).map_err(not_text)?, Some(&push))?;
        state.reserved = state.reserved.max(header.reserved.unwrap_or(0));
        records.extend(more);
    }
    let merged = store.write(actor, |tx| {
        let merged = if request.pull {
            merge::merge(tx, &records)?
        } else {
            merge::check(tx, &records).map(|()| Default::default())?
        };
        let seqs: Vec<Option<Seq>> =
            records.iter().map(|record| tx.seq_of(record.commit.id)).collect::<Result<_>>()?;
        state.has.extend(seqs.iter().flatten().map(|seq| *seq..seq + 1));
        if seqs.iter().all(Option::is_some) {
            state.tip = Some(tip.to_owned());
        }
        numbers::add_block(tx, None)?;
        state.save(tx, remote).map(|()| merged)
    })?;
    report.pulled += merged.commits;
    report.warnings.extend(merged.conflicts);
    Ok(state)
}

/// The block to reserve, if this store is short of numbers. It ends on a round number.
fn next_block(reader: &Reader, reserved: u64, wanted: u64) -> Result<Option<Range<u64>>> {
    let lacking = wanted.saturating_sub(numbers::spare(reader)?);
    // A number that was chosen by hand near the limit must not use up all those below it.
    let taken = reader.highest_taken(&(0..TaskId::LIMIT / 2))?.map_or(1, |id| id.get() + 1);
    let start =
        numbers::blocks(reader)?.iter().flatten().map(|block| block.end).fold(reserved.max(taken), u64::max);
    let end = start.saturating_add(lacking).min(TaskId::LIMIT - BLOCK).next_multiple_of(BLOCK);
    Ok((lacking > 0 && start < end).then_some(start..end))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Pulled {}, pushed {}.", text::count(self.pulled, "change"), self.pushed)?;
        if self.is_first_push {
            writeln!(
                f,
                "Tasks, keys, memory and their history are now visible to whoever can read the remote."
            )?;
        }
        self.warnings.iter().try_for_each(|warning| writeln!(f, "warning: {}", text::one_line(warning)))
    }
}
