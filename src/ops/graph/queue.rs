//! Which tasks are ready; or why none is, and what would free one.

use std::collections::{BTreeSet, HashMap};

use crate::model::claim::Claim;
use crate::model::graph::{Graph, TaskSet, TaskSource};
use crate::model::request::Request;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::claim;
use crate::store::{Queued, Reader};

const MAX_CAUSES: usize = 5;

pub struct Cause {
    /// With advice for an agent.
    pub line: String,
    /// The same for a person. `None` if it says only that nothing is left.
    pub for_lead: Option<String>,
    /// Whether it is an epic that only needs closing. Nothing else shows that.
    pub is_finished_epic: bool,
}

/// The first `limit` tasks that can be taken now, best first.
pub fn ready(reader: &Reader, filter: &Filter, limit: usize) -> Result<Vec<Queued>> {
    let mut test = filter.test(reader);
    let mut wanted = |queued: Result<Queued>| {
        queued.and_then(|queued| Ok(test(&queued.task)?.then_some(queued))).transpose()
    };
    let mut found: Vec<Queued> =
        reader.free_tasks(limit).filter_map(&mut wanted).take(limit).collect::<Result<_>>()?;
    for queued in lapsed(reader)?.into_iter().map(Ok).filter_map(&mut wanted) {
        found.push(queued?);
    }
    found.sort_by_key(|queued| queued.task.ready_order());
    found.truncate(limit);
    Ok(found)
}

/// The tasks that are ready because their claims have lapsed.
pub fn lapsed(reader: &Reader) -> Result<Vec<Queued>> {
    let suspects = reader.maybe_lapsed(reader.lease_settings()?.lease)?;
    if suspects.len() > 1 {
        reader.expect_all_claims()?;
    }
    let claims = reader.each(&suspects, |suspect| claim::of(reader, &suspect.task))?;
    let has_lapsed = claims.into_iter().map(|claim| claim.is_some_and(|claim| claim.has_lapsed));
    Ok(suspects
        .into_iter()
        .zip(has_lapsed)
        .filter_map(|(suspect, has_lapsed)| has_lapsed.then_some(suspect))
        .collect())
}

/// The refusal of a claim that found no task.
pub fn none_ready(reader: &Reader) -> Result<Error> {
    if !ready(reader, &Filter::default(), 1)?.is_empty() {
        return Ok(Kind::NoneReady.because("no ready task matches", "see ready for the others"));
    }
    let causes = causes(reader)?.into_iter().map(|cause| cause.line);
    Ok(Kind::NoneReady.because("no task is ready", text::join(causes, " ").trim_end_matches('.')))
}

/// The tasks that hold the others up, the most useful first. It reads all outstanding tasks, so call it only when
/// nothing is ready.
pub fn causes(reader: &Reader) -> Result<Vec<Cause>> {
    let outstanding = &reader.outstanding_tasks()?;
    let (graph, mut roots, mut needed_by) =
        (Graph::new(outstanding), Vec::new(), HashMap::<TaskId, Vec<TaskId>>::new());
    for task in outstanding.tasks() {
        task.needs.iter().for_each(|need| needed_by.entry(*need).or_default().push(task.id));
        let standing = graph.standing(task)?;
        if !standing.hold.is_waiting && (standing.below.is_none() || task.state.status == Status::Paused) {
            roots.push(task);
        }
    }
    roots.sort_by_key(|task| (!is_epic(task), std::cmp::Reverse(needed_by.get(&task.id).map(Vec::len))));
    let mut causes = Vec::new();
    for task in roots.iter().take(MAX_CAUSES) {
        let is_finished_epic = is_finished_epic(reader, task)?;
        let Some(why) =
            explain(reader, claim::of(reader, task)?, task, is_finished_epic, reader.request(task)?)
        else {
            continue;
        };
        let frees = needed_by.get(&task.id).map(|needing| held_up(&graph, task.id, needing)).transpose()?;
        let frees = frees.map_or(String::new(), |ids| {
            let more = if ids.len() > 3 { " and more" } else { "" };
            format!(" It holds up {}{more}.", text::join(ids.iter().take(3).map(|id| format!("#{id}")), ", "))
        });
        let sentence = |words: &str| text::one_line(&format!("#{} {words}.{frees}", task.id)).into_owned();
        let advised = why.advice.map_or(why.fact.clone(), |advice| format!("{}. {advice}", why.fact));
        causes.push(Cause {
            line: sentence(&advised),
            for_lead: Some(sentence(&why.fact)),
            is_finished_epic,
        });
    }
    let last = match (roots.len(), outstanding.tasks().len()) {
        (_, 0) => Some("No task is outstanding.".to_owned()),
        (0, _) => Some("The tasks wait on each other. `crumbfs doctor` names the loop.".to_owned()),
        (count, _) => (count > MAX_CAUSES).then(|| format!("{} more are in the roster.", count - MAX_CAUSES)),
    };
    let for_lead = last.clone().filter(|_| !outstanding.tasks().is_empty());
    causes.extend(last.map(|line| Cause { line, for_lead, is_finished_epic: false }));
    Ok(causes)
}

/// The tasks that need this one, and the descendants that they hand that down to. In the roster's order.
fn held_up(graph: &Graph<TaskSet>, id: TaskId, needing: &[TaskId]) -> Result<Vec<TaskId>> {
    let (mut found, mut due, mut walked) =
        (BTreeSet::from_iter(needing.iter().copied()), Vec::new(), BTreeSet::new());
    for task in needing {
        let is_inside = graph.place(Some(*task))?.map(|place| graph.is_within(id, place)).transpose()?;
        due.extend((is_inside == Some(false)).then_some(*task));
    }
    while let Some(task) = due.pop() {
        due.extend(graph.source.children(task)?.into_iter().filter(|child| walked.insert(*child)));
    }
    found.extend(walked);
    Ok(graph.source.tasks().iter().map(|task| task.id).filter(|id| found.contains(id)).collect())
}

fn is_epic(task: &TaskIndexRow) -> bool {
    task.is_epic() && task.state.status != Status::Paused
}

/// Whether it is an epic whose children are all closed, and that only needs closing itself.
pub fn is_finished_epic(reader: &Reader, task: &TaskIndexRow) -> Result<bool> {
    Ok(is_epic(task)
        && reader.outstanding_children(task.id)?.is_empty()
        && Graph::new(reader).unmet_needs(task)?.is_empty()
        && !reader.children(task.id)?.is_empty())
}

struct Holdup {
    fact: String,
    /// What an agent can do about it.
    advice: Option<String>,
}

/// `None` for a task that is held back only by a paused ancestor, which has its own line.
fn explain(
    reader: &Reader,
    claim: Option<Claim>,
    task: &TaskIndexRow,
    is_finished_epic: bool,
    request: Option<Request>,
) -> Option<Holdup> {
    let id = task.id;
    let reason =
        task.state.shown_reason().map_or(String::new(), |reason| format!(" ({})", text::cite(&reason, 100)));
    let deferred = task.defer_until.filter(|until| reader.now < *until);
    let advised =
        |fact: &str, advice: &str| Some(Holdup { fact: fact.to_owned(), advice: Some(advice.to_owned()) });
    let reopen = format!("`crumbfs write tasks/{id}/status open`");
    match (task.state.status, claim, deferred) {
        (Status::Blocked, ..) => match request {
            Some(request) => advised(
                &format!("{}{reason}", request.awaits.phrase()),
                "Tell the user, who finds it in the inbox",
            ),
            None => advised(
                &format!("is blocked{reason}"),
                &format!("Ask the user; once that is settled, run {reopen}"),
            ),
        },
        (Status::Paused, ..) => {
            advised(&format!("is paused{reason}"), &format!("If the user agrees, {reopen} brings it back"))
        }
        _ if is_finished_epic => {
            advised("is an epic whose children are all closed", &format!("Close it with `crumbfs done {id}`"))
        }
        (_, Some(claim), _) if claim.is_gone() || claim.is_limited() => advised(
            &format!("is held by {}", claim.describe()),
            &format!("Take it with `crumbfs claim {id}`"),
        ),
        (_, Some(claim), _) => {
            Some(Holdup { fact: format!("is held by {}", claim.describe()), advice: None })
        }
        (Status::InProgress, ..) => {
            advised("is in progress, with no holder", &format!("`crumbfs claim {id}` takes it"))
        }
        (_, _, Some(until)) => advised(
            &format!("is deferred until {}", until.local(reader.zone())),
            &format!("If the user agrees, `crumbfs rm tasks/{id}/defer-until` ends that"),
        ),
        _ if task.is_epic() => {
            advised("is an epic with no children", &format!("Add some, or run `crumbfs done {id}`"))
        }
        _ if task.title.is_none() => {
            advised("has no title", &format!("`crumbfs write tasks/{id}/task.md TITLE` gives it one"))
        }
        _ => None,
    }
}
