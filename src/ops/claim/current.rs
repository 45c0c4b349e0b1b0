//! Putting a claim together from its holder and its local row.

use crate::model::Result;
use crate::model::claim::holder::Holder;
use crate::model::claim::lease::{Lease, LeaseSettings};
use crate::model::claim::{Claim, TiedSession};
use crate::model::run::{WORKER_HOST, is_workers_name};
use crate::model::session::Liveness;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::{Span, Time};
use crate::ops::session::liveness;
use crate::store::{ClaimRow, Reader};

pub(super) const CLOCK_JITTER: Span = Span(2);

/// The task's claim as it stands now, if it has one.
pub fn of(reader: &Reader, task: &TaskIndexRow) -> Result<Option<Claim>> {
    let Some(holder) = &task.state.holder else { return Ok(None) };
    let mut claim = Claim {
        task: task.id,
        holder: Holder::clone(holder),
        lease: Lease::Elsewhere,
        has_lapsed: false,
        renewed: holder.since,
        tied: None,
        is_assigned: false,
        is_here: reader.is_here(&holder.origin, &holder.host, &holder.tree)?,
        is_on_this_machine: reader.is_this_machine(&holder.origin, &holder.host)?,
    };
    if holder.origin == reader.origin()? {
        if let Some(row) = reader.claim_row(task.id)? {
            add_row(reader, &mut claim, row)?;
        }
        claim.lease = lease_of(reader, &claim)?;
    }
    if reader.request(task)?.is_some() {
        claim.lease = Lease::Suspended;
    }
    claim.has_lapsed = claim.lease.has_lapsed(reader.now);
    Ok(Some(claim))
}

fn add_row(reader: &Reader, claim: &mut Claim, row: ClaimRow) -> Result<()> {
    claim.renewed = renewed_at(reader, &row);
    claim.is_assigned = row.is_assigned;
    if let Some(tied) = row.tied {
        claim.tied = Some(as_of_now(reader, tied)?);
    }
    if let Some(moved_to) = claim.claiming_session().map(|session| session.tree.clone()) {
        claim.is_here =
            claim.is_here || reader.is_here(&claim.holder.origin, &claim.holder.host, &moved_to)?;
    }
    Ok(())
}

/// A session that has ended or died hands its tie to one that it started, if that still acts for it.
fn as_of_now(reader: &Reader, mut tied: TiedSession) -> Result<TiedSession> {
    tied.session.liveness = liveness::of(reader, &tied.session);
    if tied.session.liveness != Liveness::Live
        && let Some(child) = liveness::live_child(reader, &tied.session)?
    {
        tied.session = child;
    }
    Ok(tied)
}

/// When a lease was last renewed, on today's clock. On a server it can be in the future, if that clock was set back.
pub(super) fn renewed_at(reader: &Reader, row: &ClaimRow) -> Time {
    let renewed = row.renewed.on_clock_of(&reader.moment());
    if reader.is_shared() || renewed <= reader.now.plus(CLOCK_JITTER) {
        return renewed;
    }
    // The clock was set back, and the machine has restarted since the renewal.
    reader.machine().booted_at().min(reader.now)
}

fn lease_of(reader: &Reader, claim: &Claim) -> Result<Lease> {
    let defaults = reader.lease_settings()?;
    let settings = LeaseSettings {
        lease: claim.holder.lease.unwrap_or(defaults.lease),
        // The grace period is for a holder that may only be slow.
        grace: if claim.is_gone() { Span(0) } else { defaults.grace },
    };
    if is_of_ended_worker(reader, &claim.holder)? {
        return Ok(Lease::renewed_at(claim.renewed, LeaseSettings { lease: Span(0), grace: Span(0) }));
    }
    // A tool call that is still running counts as a renewal.
    let busy_until = claim.session().and_then(|session| liveness::busy_until(reader, session));
    Ok(Lease::renewed_at(claim.renewed.max(busy_until.unwrap_or(Time::EARLIEST)), settings))
}

/// An undo can bring back a claim of a run's worker, which never comes back itself.
fn is_of_ended_worker(reader: &Reader, holder: &Holder) -> Result<bool> {
    if !is_workers_name(&holder.name) {
        return Ok(false);
    }
    let worker = reader.session(&holder.name)?;
    Ok(worker.is_some_and(|worker| worker.host == WORKER_HOST && worker.liveness == Liveness::Ended))
}
