//! What a session's hook tells it, once: its own refused writes, and what others have done to its tasks.

use crate::model::claim::holder;
use crate::model::history::change::{Commit, Scope, Seq};
use crate::model::problem::{Outcome, Problem};
use crate::model::session::Session;
use crate::model::task::record::{NOTES, STATE, TaskFile};
use crate::model::task::state::State;
use crate::model::{Result, TaskId, text};
use crate::ops::claim;
use crate::ops::task::{self, requests};
use crate::store::Reader;
use crate::view::reach::Reach;

/// Further items are only counted.
const MAX_ITEMS: usize = 5;

/// The causes and fixes of the session's own entries in `errors`.
pub fn of_problems(reader: &Reader, session: &Session) -> Result<String> {
    let mut problems: Vec<Problem> = Vec::new();
    for id in &session.told.pending_problems {
        // A tool may try the same save twice, in different ways.
        let is_new =
            |new: &Problem| !problems.iter().any(|old| (&old.path, &old.cause) == (&new.path, &new.cause));
        let problem = reader.problem(*id)?.filter(is_new);
        problems.extend(problem);
    }
    let line = |problem: &Problem| {
        let what = match problem.outcome {
            Outcome::Warning => "warning about",
            Outcome::Conflict => "conflict in",
            Outcome::Refused | Outcome::Abandoned => "did not save",
        };
        let [path, cause, fix] =
            [&problem.path, &problem.cause, &problem.fix].map(|part| text::shorten(part, 400));
        let kept = problem
            .draft_path()
            .map_or(String::new(), |draft| format!(" Your text is in {}.", source(reader, &draft)));
        let folder = if Reach::of(reader) == Reach::Files { ".crumbs/" } else { "" };
        format!("{what} {folder}{path}: {cause}.\n  Fix: {fix}.{kept}")
    };
    Ok(list(reader, problems.iter().map(line).collect(), "errors"))
}

/// What others have done to the session's tasks. `held` are those that it still holds.
pub fn of_tasks(reader: &Reader, session: &Session, held: &[TaskId]) -> Result<String> {
    if reader.head()? == session.told.head {
        return Ok(String::new());
    }
    let mut lines = Vec::new();
    for &id in &session.told.tasks {
        let changes = reader.changes_after(Scope::Task(id), session.told.head)?;
        if !held.contains(&id) {
            let latest = changes.iter().find(|(name, _)| TaskFile::Owner.depends_on(name));
            if let Some((_, seq)) = latest {
                lines.extend(lost(reader, session, id, *seq)?);
            }
            continue;
        }
        let of_definition = changes.iter().filter(|(name, _)| TaskFile::Definition.depends_on(name));
        if let Some(commit) = by_others(reader, session, of_definition.map(|(_, seq)| *seq))? {
            lines.push(format!(
                "{} changed your task {id}. Read {} again.",
                text::as_name(&commit.actor),
                source(reader, &format!("tasks/{id}/task.md"))
            ));
        }
        for (_, seq) in changes.iter().rev().filter(|(name, _)| name == NOTES) {
            let Some(commit) = by_others(reader, session, [*seq].into_iter())? else { continue };
            lines.push(note(reader, id, &commit)?);
        }
    }
    for &id in session.told.awaited.iter().filter(|id| !session.told.tasks.contains(id)) {
        let changes = reader.changes_after(Scope::Task(id), session.told.head)?;
        let Some(commit) = by_others(
            reader,
            session,
            changes.iter().filter(|(name, _)| name == STATE).map(|(_, seq)| *seq),
        )?
        else {
            continue;
        };
        let status = reader.task(id)?.map_or("removed".to_owned(), |task| status_of(&task.state));
        lines.push(match commit.verb == requests::ANSWERED {
            true => note(reader, id, &commit)?,
            false => {
                format!("{} changed task {id}, which is now {status}.", text::as_name(&commit.actor))
            }
        });
    }
    Ok(list(reader, lines.iter().map(|line| text::one_line(line).into_owned()).collect(), "log"))
}

fn note(reader: &Reader, id: TaskId, commit: &Commit) -> Result<String> {
    let edit = reader.edit_in(commit.seq, &task::notes(id))?;
    let written = text::decode(edit.as_ref().and_then(|edit| edit.bytes()).unwrap_or_default());
    let written = text::trim(&written);
    let actor = text::as_name(&commit.actor);
    if commit.verb == "undid" {
        let status = reader.task(id)?.map_or("removed".to_owned(), |task| status_of(&task.state));
        return Ok(format!("{actor} took back a note or an answer on task {id}, which is now {status}."));
    }
    let notes = source(reader, &format!("tasks/{id}/notes"));
    if commit.verb != requests::ANSWERED {
        let last_line = text::lines(written).last().unwrap_or_default();
        return Ok(format!("{actor} wrote in {notes}: {}", text::cite(last_line, 300)));
    }
    let answer = written.split_once("] Answer: ").map_or(written, |(_, answer)| answer);
    Ok(format!("{actor} answered on task {id}: {}. All of it is in {notes}.", text::cite(answer, 1000)))
}

/// The first of these commits that the session did not make.
fn by_others(reader: &Reader, session: &Session, seqs: impl Iterator<Item = Seq>) -> Result<Option<Commit>> {
    let is_own = |commit: &Commit| {
        session.goes_by(&commit.actor)
            || reader.caller.name.as_ref().is_some_and(|name| holder::is_same_name(name, &commit.actor))
    };
    for seq in seqs {
        if let Some(commit) = reader.commit(seq)?.filter(|commit| !is_own(commit)) {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// Why a task is no longer the session's, unless the session gave it up itself in commit `seq`.
fn lost(reader: &Reader, session: &Session, id: TaskId, seq: Seq) -> Result<Option<String>> {
    let task = reader.task(id)?;
    // Whoever took it may use the same label, so the log cannot tell.
    if let Some(task) = &task
        && let Some(claim) = claim::of(reader, task)?
    {
        return Ok(Some(format!("task {id} is now held by {}. Stop work on it.", claim.describe())));
    }
    let proof = task.as_ref().map(|task| reader.proof(task)).transpose()?.flatten();
    if let Some(reviewer) = proof.and_then(|proof| proof.approved_by) {
        return Ok(Some(format!("{} approved task {id}, which is now done.", text::as_name(&reviewer))));
    }
    let status = task.map_or("removed".to_owned(), |task| status_of(&task.state));
    Ok(by_others(reader, session, [seq].into_iter())?.map(|commit| {
        format!(
            "{} ended your claim on task {id}, which is now {status}. Stop work on it.",
            text::as_name(&commit.actor)
        )
    }))
}

fn status_of(state: &State) -> String {
    let reason =
        state.shown_reason().map_or(String::new(), |reason| format!(" ({})", text::cite(&reason, 200)));
    format!("{}{reason}", state.status.name())
}

fn source(reader: &Reader, path: &str) -> String {
    Reach::of(reader).full_source(path)
}

fn list(reader: &Reader, items: Vec<String>, rest_in: &str) -> String {
    let more = items.len().saturating_sub(MAX_ITEMS);
    let rest = (more > 0).then(|| format!("{more} more are in {}.", source(reader, rest_in)));
    items.into_iter().take(MAX_ITEMS).chain(rest).map(|item| format!("crumbfs: {item}\n")).collect()
}
