//! Handing work to another machine through a git remote.
//!
//! Each step is one transaction or one atomic push, and what has been sent is learned from the remote
//! itself. So a sync that is killed at any moment is simply run again.

mod choosing;
mod finding;
pub mod handoffs;
mod hints;
mod log;
mod remote;
mod renumbering;
mod report;
mod request;
mod screening;
mod state;
mod turns;
mod whereabouts;
mod words;

use std::ops::Range;

use self::choosing::{checked_branch, must_be_named};
pub use self::choosing::{usual_remote, usual_remotes};
use self::finding::Logs;
use self::handoffs::RemoteHandoffs;
pub use self::hints::{RemoteTracker, hints, unpulled};
use self::log::{RemoteContents, RemoteLog, SUGGESTION};
pub use self::remote::Remote;
use self::remote::{BRANCHES, REF, Refs};
use self::renumbering::RenumberingPlan;
pub use self::report::SyncReport;
pub use self::request::{SPARE, SyncRequest};
use self::screening::Secrets;
pub use self::state::on_remotes;
use self::state::{ONLY_READ, PUSHED_TO, SyncState};
pub use self::turns::Turn;
use super::merge;
use crate::git::{Inspection, Repository};
use crate::model::caller::Caller;
use crate::model::history::change::{Commit, Seq};
use crate::model::problem::{Outcome, Problem};
use crate::model::{Error, Kind, Result, TaskId};
use crate::ops::task::numbers;
use crate::store::{Reader, Store};
use crate::work::WorkSite;

/// Numbers are reserved in blocks of this many, when fewer than [`SPARE`] are left.
const BLOCK: u64 = 1000;
/// How many task numbers a new log skips when it replaces or continues another. Other stores may have reserved
/// numbers that it does not know of.
const SKIPPED: u64 = 10 * BLOCK;
const MAX_ATTEMPTS: u32 = 12;

struct Sync<'a> {
    store: &'a Store,
    actor: &'a Caller,
    remote: &'a Remote<'a>,
    request: SyncRequest<'a>,
    report: SyncReport,
}

pub fn run(
    store: &Store,
    actor: &Caller,
    remote: &Remote,
    request: SyncRequest,
    _: &Turn,
) -> Result<SyncReport> {
    let mut sync = Sync { store, actor, remote, request, report: SyncReport::default() };
    let mut state =
        store.read(actor, |reader| SyncState::load(reader, format!("{PUSHED_TO}{}", remote.key())))?;
    let address_before = state.address.replace(remote.address.clone());
    let has_moved = address_before.as_ref().is_some_and(|before| *before != remote.address);
    if has_moved && !request.is_named {
        return Err(must_be_named(remote, "has another URL than when this store last used it"));
    }
    let branch = request.branch.map(|branch| checked_branch(remote, branch)).transpose()?;
    let is_new_branch = branch.as_ref().is_some_and(|branch| *branch != state.branch);
    if let Some(branch) = branch {
        (state.branch, state.found_branch) = (branch, None);
    }
    let Logs { mut target, others, refs } = Logs::fetch(remote, &state, is_new_branch)?;
    state.found_branch = target.git_ref.strip_prefix(BRANCHES).map(str::to_owned);
    let is_lost = target.tip.is_none() && state.tip.is_some() && !is_new_branch && !has_moved;
    // With no record of the URL, only the log shows that this is the same remote.
    if is_lost && address_before.is_none() && !request.is_named {
        return Err(must_be_named(remote, "no longer has this store's log, so its URL may have changed"));
    }
    if target.tip.is_none() && others.is_empty() && !request.push {
        let warning = match is_lost {
            true => "the remote's log has been deleted; `crumbfs push` puts it back",
            false => "the remote has no task state yet; run `crumbfs push` where the work is",
        };
        sync.report.warnings.push(warning.to_owned());
        return Ok(sync.report);
    }
    for _ in 0..MAX_ATTEMPTS {
        if sync.attempt(&mut target, &others, &mut state)? {
            let lost = "the remote's log had been deleted, as by `git push --mirror`, so this store's was pushed again";
            sync.report.warnings.extend(is_lost.then(|| lost.to_owned()));
            let hidden =
                || format!("the remote hides {REF}, so a new clone is not told of its tasks; {SUGGESTION}");
            sync.report.warnings.extend(target.is_hidden.then(hidden));
            match sync.tend_work(&target, &refs) {
                Ok(lines) => sync.report.work = lines,
                Err(error) => sync.report.warnings.push(format!("hand-offs were not synced: {error}")),
            }
            return Ok(sync.report);
        }
    }
    Err(Kind::Busy.because("other machines kept pushing first", "run this again"))
}

impl Sync<'_> {
    /// Returns `false` if it must be run again.
    fn attempt(
        &mut self,
        target: &mut RemoteLog,
        others: &[RemoteLog],
        state: &mut SyncState,
    ) -> Result<bool> {
        let contents = self.read(target, state)?;
        let plan = self.store.read(self.actor, |reader| {
            RenumberingPlan::new(reader, state, &contents, self.request.renumber)
        })?;
        if let Some(plan) = plan {
            return self.renumber(target, state, &plan, contents.reserved).map(|()| false);
        }
        let reserved_on_target = if state.tip.is_some() { state.reserved } else { 0 }.max(contents.reserved);
        self.receive(target, state, &contents)?;
        for other in others {
            let mut read = self
                .store
                .read(self.actor, |reader| SyncState::load(reader, format!("{ONLY_READ}{}", other.copy)))?;
            match self.read(other, &mut read).and_then(|contents| self.receive(other, &mut read, &contents)) {
                Err(error) if !error.kind.is_system_failure() => self.pass_over(other, &error)?,
                received => received?,
            }
            state.reserved = state.reserved.max(read.reserved);
        }
        if !target.exists && (target.tip.is_some() || state.reserved > 0) {
            state.reserved += SKIPPED;
        }
        self.send(target, state, self.request.push && (reserved_on_target < state.reserved || !target.exists))
    }

    /// Fetches hand-offs, deletes those of closed tasks, and says where any other code is.
    fn tend_work(&self, log: &RemoteLog, refs: &Refs) -> Result<Vec<String>> {
        let repository = Repository::at(self.remote.top);
        let Some((repository, folder)) = repository.zip(self.store.side_files().snapshots.as_ref()) else {
            return Ok(Vec::new());
        };
        let site = WorkSite { repository, folder, snapshots: &folder.read()?, git: Inspection::unhurried() };
        let handoffs = RemoteHandoffs { site: &site, remote: self.remote, log, refs };
        let fetched = handoffs.fetch()?;
        for task in &fetched {
            words::receive(&site, &self.store.side_files().trail(), *task, self.store.clock().now())?;
        }
        let is_closed = |id| {
            self.store
                .read(self.actor, |reader| Ok(reader.task(id)?.is_some_and(|task| !task.is_outstanding())))
        };
        let mut lines = if self.request.push { handoffs.delete_closed(is_closed)? } else { Vec::new() };
        let under_way = self.store.read(self.actor, whereabouts::of_tasks_under_way)?;
        lines.extend(whereabouts::lines(&site, &under_way, &fetched, &self.report, self.request.push)?);
        Ok(lines)
    }

    /// A second log that cannot be merged must not stop the first.
    fn pass_over(&mut self, log: &RemoteLog, error: &Error) -> Result<()> {
        let error = Kind::Invalid.because(
            format!("the remote's {} was not merged: {}", log.git_ref, error.cause),
            "on each machine that pushes there, upgrade crumbfs and run `crumbfs sync --renumber`; then delete that ref",
        );
        self.report.warnings.push(error.to_string());
        self.store.write(self.actor, |tx| {
            tx.record_problem(&Problem::new(Outcome::Refused, log.git_ref.clone(), None, &error, tx.now))
        })
    }

    fn read(&self, log: &RemoteLog, state: &mut SyncState) -> Result<RemoteContents> {
        // A ref that was deleted or rewritten may have lost anything, so everything is compared again.
        if !log
            .tip
            .as_ref()
            .is_some_and(|tip| state.tip.as_ref().is_none_or(|known| self.remote.descends(tip, known)))
        {
            state.forget_log();
        }
        log.read(state.tip.as_deref())
    }

    /// Notes what the log has, and merges it if asked to.
    fn receive(
        &mut self,
        log: &RemoteLog,
        state: &mut SyncState,
        RemoteContents { records, reserved }: &RemoteContents,
    ) -> Result<()> {
        if log.tip.is_none() || log.tip == state.tip {
            return Ok(());
        }
        state.reserved = state.reserved.max(*reserved);
        let merged = self.store.write(self.actor, |tx| {
            let merged = match self.request.pull {
                true => merge::merge(tx, records)?,
                false => merge::check(tx, records).map(|()| Default::default())?,
            };
            let seqs: Vec<Option<Seq>> =
                records.iter().map(|record| tx.seq_of(record.commit.id)).collect::<Result<_>>()?;
            state.has.extend(seqs.iter().flatten().map(|seq| *seq..seq + 1));
            if seqs.iter().all(Option::is_some) {
                state.tip.clone_from(&log.tip);
            }
            numbers::add_block(tx, None)?;
            state.save(tx).map(|()| merged)
        })?;
        self.report.pulled += merged.commits;
        self.report.warnings.extend(merged.conflicts);
        Ok(())
    }

    /// The commits to push.
    fn unsent(&self, reader: &Reader, state: &SyncState) -> Result<impl Iterator<Item = Result<Commit>>> {
        let gaps = if self.request.push { state.gaps(reader.head()?) } else { Vec::new() };
        Ok(gaps.into_iter().flat_map(|gap| reader.commits_in(gap.start, gap.end)))
    }

    /// Pushes what the log lacks, and reserves numbers if they are short. Returns `false` if the log has moved.
    fn send(&mut self, log: &mut RemoteLog, state: &mut SyncState, is_due_anyway: bool) -> Result<bool> {
        if !self.request.allowed.is_empty() {
            let found = self
                .store
                .read(self.actor, |reader| Secrets::in_commits(reader, self.unsent(reader, state)?))?;
            self.store.write(self.actor, |tx| found.pass(tx, self.request.allowed))?;
        }
        let (head, block, prepared) = self.store.read(self.actor, |reader| {
            let lacking = self.request.spare.saturating_sub(numbers::spare(reader)?);
            let block = next_block(reader, state.reserved, lacking)?;
            let is_due = is_due_anyway || block.is_some() || self.unsent(reader, state)?.next().is_some();
            Secrets::in_commits(reader, self.unsent(reader, state)?)?.check_none()?;
            let reserved = block.as_ref().map_or(state.reserved, |block| block.end);
            let prepared =
                is_due.then(|| log.prepare(reader, reserved, self.unsent(reader, state)?)).transpose()?;
            Ok((reader.head()?, block, prepared))
        })?;
        if let Some(prepared) = prepared {
            let count = prepared.commits;
            let is_merged = state.tip == log.tip;
            match log.push(&prepared) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(refusal) if self.request.push => return Err(refusal),
                Err(refusal) => {
                    let warning = format!(
                        "no task numbers could be reserved, so few or none can be made here: {refusal}"
                    );
                    self.report.warnings.push(warning);
                    return Ok(true);
                }
            }
            (self.report.pushed, self.report.is_first_push) = (count, count > 0 && !state.has_pushed);
            state.has_pushed |= count > 0;
            state.has.extend(self.request.push.then_some(1..head + 1));
            state.reserved = block.as_ref().map_or(state.reserved, |block| block.end);
            state.tip = if is_merged { log.tip.clone() } else { state.tip.take() };
        }
        self.store
            .write(self.actor, |tx| numbers::add_block(tx, block).and_then(|()| state.save(tx)))
            .map(|()| true)
    }

    /// Reserves numbers and moves tasks to them, unless the log has moved.
    fn renumber(
        &mut self,
        log: &mut RemoteLog,
        state: &mut SyncState,
        plan: &RenumberingPlan,
        reserved: u64,
    ) -> Result<()> {
        let wanted = plan.in_need_of_numbers.len() as u64 + self.request.spare.max(1);
        let (block, prepared) = self.store.read(self.actor, |reader| {
            let block = next_block(reader, state.reserved.max(reserved).max(plan.first_free), wanted)?;
            let block = block.filter(|block| block.end - block.start >= wanted).ok_or_else(|| {
                Kind::TooLarge.because(
                    "too few task numbers are left",
                    "copy the tasks into a new store, with `crumbfs import --renumber`",
                )
            })?;
            let prepared = log.prepare(reader, block.end, std::iter::empty())?;
            Ok((block, prepared))
        })?;
        if log.push(&prepared)? {
            let moves = self.store.write(self.actor, |tx| plan.apply(tx, block))?;
            if let Some(folder) = &self.store.side_files().snapshots {
                let renumbered =
                    folder.read().and_then(|snapshots| snapshots.renumber_tasks(|id| moves.task(id)));
                let stale = |error| format!("the snapshots keep the tasks' old numbers: {error}");
                self.report.warnings.extend(renumbered.err().map(stale));
            }
            self.report.renumbered.0.extend(moves.0);
            state.forget_log();
        }
        Ok(())
    }
}

/// The block to reserve for `lacking` more numbers. It ends on a round number.
fn next_block(reader: &Reader, reserved: u64, lacking: u64) -> Result<Option<Range<u64>>> {
    // A number that was chosen by hand near the limit must not use up all those below it.
    let taken = reader.highest_taken(&(0..TaskId::LIMIT / 2))?.map_or(1, |id| id.get() + 1);
    let start =
        numbers::blocks(reader)?.iter().flatten().map(|block| block.end).fold(reserved.max(taken), u64::max);
    let end = start.saturating_add(lacking).min(TaskId::LIMIT - BLOCK).next_multiple_of(BLOCK);
    Ok((lacking > 0 && start < end).then_some(start..end))
}
