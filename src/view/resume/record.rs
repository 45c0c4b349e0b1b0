//! A record is a claim, a start or a breadcrumb. The resume compares a task's last one with the world as it is.

use crate::git::Baseline;
use crate::model::claim::Claim;
use crate::model::history::change::{Commit, Edit, Scope, Seq};
use crate::model::task::breadcrumb::Breadcrumb;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::STATE;
use crate::model::task::state::{State, Status};
use crate::model::time::Span;
use crate::model::{Result, TaskId, text};
use crate::ops::claim;
use crate::ops::task::{context, requests};
use crate::store::Reader;
use crate::work::task_trees::TaskClues;

/// How many changes of a task's state are searched for the start of its work.
const MAX_STATES: usize = 20;
/// A claim this soon after a release goes on with the same work.
const PAUSE: Span = Span::minutes(24 * 60);

/// The breadcrumb, or else the claim or the start.
pub struct LastRecord {
    pub commit: Commit,
    pub age: Span,
    /// `None` if the record is a claim or a start.
    pub breadcrumb: Option<SavedBreadcrumb>,
    pub baseline: Baseline,
    /// A later claim in another work tree.
    pub takeover: Option<Baseline>,
}

pub struct SavedBreadcrumb {
    seq: Seq,
    pub text: String,
    pub labels: Breadcrumb,
    /// Where it can be read, if a blank save has replaced it.
    pub kept_at: Option<String>,
}

impl SavedBreadcrumb {
    fn load(reader: &Reader, id: TaskId) -> Result<Option<Self>> {
        let Some((seq, bytes)) = context::last_breadcrumb(reader, id)? else { return Ok(None) };
        let kept_at = match reader.stat(&context::breadcrumb(id))? {
            Some(latest) if latest.seq != seq => Some(format!(".history/tasks/{id}/progress/{seq}")),
            _ => None,
        };
        Ok(Some(Self {
            seq,
            text: text::decode(&bytes).into_owned(),
            labels: Breadcrumb::parse(&bytes),
            kept_at,
        }))
    }
}

impl LastRecord {
    pub fn of(reader: &Reader, id: TaskId, claim: Option<&Claim>) -> Result<Option<Self>> {
        let breadcrumb = SavedBreadcrumb::load(reader, id)?;
        let starts = starts(reader, id)?;
        let commit = match &breadcrumb {
            Some(breadcrumb) => reader.commit(breadcrumb.seq)?,
            None => starts.first().cloned(),
        };
        let Some(commit) = commit else { return Ok(None) };

        let mut baseline = baseline_of(reader, id, &commit)?;
        if let Some(start) = starts.first() {
            baseline.began = start.at.min(commit.at);
        }
        if let Some(claim) = claim {
            follow_owner(&mut baseline, claim, &commit);
        }
        let takeover = match takeover_after(&commit, &starts) {
            Some(takeover) => Some(baseline_of(reader, id, takeover)?),
            None => None,
        };
        let age = reader.now.since(commit.at);
        Ok(Some(Self { commit, age, breadcrumb, baseline, takeover }))
    }
}

/// What the store knows of where a task's work is.
pub fn clues_to_work(reader: &Reader, task: &TaskIndexRow) -> Result<TaskClues> {
    let mut clues = TaskClues { task: task.id, trees: Vec::new(), breadcrumb: None, other_machine: None };
    let claim = claim::of(reader, task)?;
    let Some(record) = LastRecord::of(reader, task.id, claim.as_ref())? else { return Ok(clues) };
    clues.breadcrumb = record.breadcrumb.is_some().then_some(record.commit.at);
    clues.other_machine = record.baseline.tree.is_none().then_some(record.commit.host);
    for baseline in [record.baseline].into_iter().chain(record.takeover) {
        clues.trees.extend(baseline.tree.map(|tree| (tree, baseline.at)));
    }
    Ok(clues)
}

/// A session may have moved to another worktree since the record, and its work with it.
fn follow_owner(baseline: &mut Baseline, claim: &Claim, record: &Commit) {
    let Some(owner) = claim.owning_session() else { return };
    let is_on_this_machine = baseline.tree.is_some();
    if is_on_this_machine && claim.holder.tree == record.tree && owner.seen > record.at {
        baseline.tree = Some(owner.tree.clone());
    }
}

/// If the task was last claimed in another work tree than the record's, the first claim there since the record.
fn takeover_after<'c>(record: &Commit, starts: &'c [Commit]) -> Option<&'c Commit> {
    let latest = starts.last()?;
    if latest.tree == record.tree {
        return None;
    }
    starts.iter().find(|start| start.seq > record.seq && start.tree == latest.tree)
}

pub fn baseline_of(reader: &Reader, task: TaskId, commit: &Commit) -> Result<Baseline> {
    let is_local = reader.is_this_machine(&commit.origin, &commit.host)?;
    let mut sessions =
        Vec::from_iter(reader.sessions_that_held(task)?.into_iter().map(|session| session.name));
    sessions.push(commit.actor.clone());
    Ok(Baseline {
        sessions,
        task: Some(task),
        tree: if is_local { Some(commit.tree.clone()) } else { None },
        branch: commit.branch.clone(),
        revision: commit.revision.clone(),
        at: commit.at,
        began: commit.at,
    })
}

pub fn start_of_work(reader: &Reader, id: TaskId) -> Result<Option<Commit>> {
    Ok(starts(reader, id)?.into_iter().next())
}

/// The claims and starts of the present spell of work, the earliest first. Taking a task over goes on with that
/// spell, so that the earlier holder's work stays in view. So does a claim soon after a release.
fn starts(reader: &Reader, id: TaskId) -> Result<Vec<Commit>> {
    let states = reader.logged_edits(&Scope::Task(id).address(STATE))?;
    let mut starts: Vec<Commit> = Vec::new();
    for logged in states.iter().rev().take(MAX_STATES) {
        let Edit::Set(state) = &logged.edit else { break };
        let Some(commit) = reader.commit(logged.seq)? else { break };
        let is_taken_again = starts.first().is_some_and(|later| later.at < commit.at.plus(PAUSE));
        match State::decode(state).status {
            // Whoever answers hands the task back, and does not take it over.
            Status::InProgress | Status::Open if commit.verb == requests::ANSWERED => {}
            Status::InProgress => starts.insert(0, commit),
            Status::Blocked | Status::Paused => {}
            Status::Open if commit.verb == "reclaimed" => {}
            Status::Open if commit.verb == "released" && is_taken_again => {}
            _ => break,
        }
    }
    Ok(starts)
}

/// Whether a commit shows its author at work on a task. A commit's verb is that of its first event, and its subject
/// goes on with the others, as in `reclaimed #3 from bob; claimed #3`.
pub fn is_claim_or_breadcrumb(commit: &Commit) -> bool {
    let names_breadcrumb =
        |path: &str| path.starts_with("tasks/") && path.trim_end_matches([';', ',']).ends_with("/progress");
    match commit.verb.as_str() {
        "claimed" => true,
        "reclaimed" => commit.subject.contains("; claimed "),
        "saved" | "appended" | "adopted" => commit.subject.split(' ').any(names_breadcrumb),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::testing::Fixture;

    #[test]
    fn only_a_claim_or_a_breadcrumb_shows_its_author_at_work() {
        let f = Fixture::with(&["One"]);
        let last = || f.look(|reader| reader.commit(reader.head()?)).unwrap();
        for (path, is_work) in [
            ("tasks/1/owner", true),
            ("tasks/1/progress", true),
            ("tasks/1/notes", false),
            ("tasks/1/progress_log", false),
            ("context/progress", false),
        ] {
            f.put(path, "alice");
            assert_eq!(is_claim_or_breadcrumb(&last()), is_work, "{path}");
        }
        for (verb, subject, is_work) in [
            ("reclaimed", "#1 from bob; claimed #1", true),
            ("reclaimed", "#1 from bob; reclaimed #2 from bob", false),
            ("appended", "to tasks/1/progress", true),
            ("adopted", "#1 from bob; saved tasks/1/progress", true),
            ("removed", "tasks/1/progress", false),
        ] {
            let commit = Commit { verb: verb.to_owned(), subject: subject.to_owned(), ..last() };
            assert_eq!(is_claim_or_breadcrumb(&commit), is_work, "{verb} {subject}");
        }
    }
}
