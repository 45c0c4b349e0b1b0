//! The writes that a fleet makes most, in the form that runs [ahead](crate::store::Store::write_ahead) of a server's
//! write lock. Each takes only the plain case, and gives `None` for any other.

use super::{current, renewal, taking};
use crate::model::claim::Relation;
use crate::model::claim::holder::ClaimTerms;
use crate::model::claim::lease::Lease;
use crate::model::graph::TaskSource;
use crate::model::session::event::Event;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::Span;
use crate::model::{Kind, Result, TaskId};
use crate::ops::graph::queue;
use crate::store::{Reader, Tx};

/// How many ready tasks to choose from. Up to this many agents can each pick a different one at the same moment.
const CANDIDATES: usize = 32;
/// A claim that is this far from lapsing cannot be taken over while it is renewed.
const SAFE_MARGIN: Span = Span(60);

/// Claims the first ready task that no rival is claiming, unless that would take over a lapsed claim.
pub fn claim_next(tx: &mut Tx, terms: &ClaimTerms, filter: &Filter) -> Result<Option<TaskId>> {
    let free = free_candidates(tx, filter)?;
    let Some(first) = free.first() else { return Ok(None) };
    let ids = Vec::from_iter(free.iter().map(|task| task.id));
    // The pick is sent to the server together with the reads for its likeliest result, which is the first task.
    tx.prefetch(&[&|reader| reader.pick(&ids).map(drop)]);
    prefetch_claim(tx, first);
    let picked = tx.pick(&ids)?;
    let Some(task) = free.iter().find(|task| Some(task.id) == picked) else {
        return Err(Kind::Busy.because("rivals are claiming these tasks", "try again"));
    };
    if task.id != first.id {
        prefetch_claim(tx, task);
    }
    tx.rely_on(task.id)?;
    tx.check_free(task.id)?;
    taking::claim(tx, task.id, terms)?;
    Ok(Some(task.id))
}

/// The first ready tasks, up to one whose claim has lapsed.
fn free_candidates(reader: &Reader, filter: &Filter) -> Result<Vec<TaskIndexRow>> {
    prefetch_queue(reader, reader.lease_settings()?.lease);
    let ready = queue::ready(reader, filter, CANDIDATES)?;
    if ready.is_empty() {
        let refusal = queue::none_ready(reader)?;
        // These reads have no one snapshot, so a task may have become ready just now.
        if queue::ready(reader, filter, 1)?.is_empty() {
            return Err(refusal);
        }
    }
    Ok(ready.into_iter().map(|queued| queued.task).take_while(|task| task.state.holder.is_none()).collect())
}

fn prefetch_queue(reader: &Reader, lease: Span) {
    let free = |reader: &Reader| reader.free_tasks(CANDIDATES).next().transpose().map(drop);
    let lapsed = |reader: &Reader| reader.maybe_lapsed(lease).map(drop);
    reader.prefetch(&[&free, &lapsed]);
}

fn prefetch_heartbeat(reader: &Reader, id: TaskId) {
    let head = |reader: &Reader| reader.head().map(drop);
    let task = |reader: &Reader| reader.task(id).map(drop);
    let claim = |reader: &Reader| reader.claim_row(id).map(drop);
    reader.prefetch(&[&head, &task, &claim]);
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
    ]);
}

/// Renews one lease of the caller's. That changes nothing in the log, so it takes the write lock at no time.
pub fn heartbeat(tx: &mut Tx, id: TaskId) -> Result<Option<TaskId>> {
    prefetch_heartbeat(tx, id);
    let Some(task) = tx.task(id)? else { return Ok(None) };
    let Some(claim) = current::of(tx, &task)? else { return Ok(None) };
    let Lease::Local { grace_ends, .. } = claim.lease else { return Ok(None) };
    let is_mine = claim.relation_to(&tx.caller) == Relation::Mine;
    let keeps_its_session = !claim.is_gone() && !renewal::outlives_its_session(&claim);
    if !is_mine || !keeps_its_session || grace_ends <= tx.now.plus(SAFE_MARGIN) {
        return Ok(None);
    }
    tx.renew_lease(id, &claim.holder)?;
    Ok(Some(id))
}

/// Whether a hook only continues a known session, and so needs no write lock.
pub fn is_plain_hook(reader: &Reader, event: &Event) -> Result<bool> {
    let Some(id) = &event.id else { return Ok(false) };
    if event.is_start() {
        return Ok(false);
    }
    reader.prefetch(&[
        &|reader| reader.head().map(drop),
        &|reader| reader.session_with_id(&event.host, id).map(drop),
        &|reader| reader.unowned_claims_here().map(drop),
        &|reader| reader.started_without_claim().map(drop),
    ]);
    // This refuses a store that has been upgraded since it was opened.
    reader.head()?;
    Ok(reader.session_with_id(&event.host, id)?.is_some())
}
