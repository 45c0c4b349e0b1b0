//! The writes that a fleet makes most, in the form that runs [ahead](crate::store::Store::write_ahead) of a server's
//! write lock. Each takes only the plain case, and gives `None` for any other.

use super::claim_check::ClaimCheck;
use crate::model::claim::lease::{ClaimTerms, Lease};
use crate::model::graph::TaskSource;
use crate::model::session::Event;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::Span;
use crate::model::{Kind, Result, TaskId};
use crate::ops::claim;
use crate::ops::config::{self, Setting};
use crate::ops::graph::queue;
use crate::store::{Reader, Tx};

/// How many ready tasks to choose from. Up to this many agents can each pick a different one at the same
/// moment.
const CANDIDATES: usize = 32;
/// A claim that is this far from lapsing cannot be taken over while it is renewed.
const SAFE_MARGIN: Span = Span(60);

/// Claims the first ready task that no rival is claiming, unless that would take over a lapsed claim.
pub fn claim_next(tx: &mut Tx, request: &ClaimTerms, filter: &Filter) -> Result<Option<TaskId>> {
    tx.prefetch(&[&|reader| reader.head().map(drop), &|reader| {
        config::get(reader, Setting::Lease).map(drop)
    }]);
    if !tx.versions()?.has_queue() {
        return Ok(None);
    }
    let lease = config::get(tx, Setting::Lease)?;
    tx.prefetch(&[&|reader| reader.free_tasks(CANDIDATES).next().transpose().map(drop), &|reader| {
        reader.maybe_lapsed(lease).map(drop)
    }]);
    let ready = queue::ready(tx, filter, CANDIDATES)?;
    if ready.is_empty() {
        // Its reads have no one snapshot, so a task may have become ready just now.
        let refusal = queue::none_ready(tx)?;
        return if queue::ready(tx, filter, 1)?.is_empty() { Err(refusal) } else { Ok(None) };
    }
    let free = Vec::from_iter(
        ready.into_iter().map(|queued| queued.task).take_while(|task| task.state.holder.is_none()),
    );
    let (Some(first), ids) = (free.first(), Vec::from_iter(free.iter().map(|task| task.id))) else {
        return Ok(None);
    };
    tx.prefetch(&[&|reader| reader.pick(&ids).map(drop)]);
    // With no rival it is the first.
    prefetch_claim(tx, first);
    let picked = tx.pick(&ids)?;
    let Some(task) = free.iter().find(|task| Some(task.id) == picked) else {
        return Err(Kind::Busy.because("rivals are claiming these tasks", "try again"));
    };
    if task.id != first.id {
        prefetch_claim(tx, task);
    }
    tx.rely_on(task.id).and_then(|()| tx.check_free(task.id))?;
    claim::claim(tx, task.id, request).map(|()| Some(task.id))
}

/// Most of what a claim of this task reads.
fn prefetch_claim(reader: &Reader, task: &TaskIndexRow) {
    reader.prefetch(&[
        &|reader| reader.rely_on(task.id),
        &|reader| reader.check_free(task.id),
        &|reader| reader.task(task.id).map(drop),
        &|reader| reader.record(task.id).map(drop),
        &|reader| reader.outstanding(&task.needs).map(drop),
        &|reader| task.parent.map_or(Ok(None), |parent| reader.task(parent)).map(drop),
        &|reader| reader.session_claim(task.id).map(drop),
    ]);
}

/// Renews one lease of the caller's. That changes nothing in the log, so it takes the write lock at no time.
pub fn heartbeat(tx: &mut Tx, id: TaskId) -> Result<Option<TaskId>> {
    let (claims, task) = (ClaimCheck::of_task(tx, id)?, tx.task(id)?);
    let Some((task, holder)) = task.as_ref().and_then(|task| Some((task, task.state.holder.as_ref()?)))
    else {
        return Ok(None);
    };
    let tie = claims.session_claim(id, holder);
    let is_tied = tx
        .caller
        .session
        .as_ref()
        .is_none_or(|own| tie.is_some_and(|tie| own.acts_for.contains(&tie.session.name)));
    let is_safe = matches!(claims.lease(task, holder)?, Lease::Local { grace_ends, .. } if grace_ends > tx.now.plus(SAFE_MARGIN));
    let is_plain =
        is_tied && is_safe && claims.is_holder(id, holder, tx.name()) && !claims.is_gone(id, holder);
    is_plain.then(|| tx.renew_lease(id).map(|()| id)).transpose()
}

/// Whether a hook only continues a known session, and so needs no write lock. Never true in a store with no
/// queue: an older release may still write to it, and relies on the write lock to keep hooks out.
pub fn is_plain_hook(reader: &Reader, event: &Event) -> Result<bool> {
    let Some(id) = event.id.as_ref().filter(|_| !event.is_start()) else { return Ok(false) };
    if !reader.versions()?.has_queue() || !reader.has_sessions()? {
        return Ok(false);
    }
    reader.prefetch(&[
        &|reader| reader.session_with_id(event.host, id).map(drop),
        &|reader| reader.session_claims().map(drop),
        &|reader| reader.claimed_tasks().map(drop),
        &|reader| reader.started_without_claim().map(drop),
    ]);
    Ok(reader.session_with_id(event.host, id)?.is_some())
}
