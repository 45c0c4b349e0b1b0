//! What a session's hook tells it, once: its own refused writes, and what others have done to its tasks.

use crate::model::claim::holder;
use crate::model::history::change::{Commit, Scope, Seq};
use crate::model::problem::{Outcome, Problem};
use crate::model::session::Session;
use crate::model::task::record::{NOTES, STATE, TaskFile};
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
    for &id in &session.told.pending_problems {
        let Some(problem) = reader.problem(id)? else { continue };
        // A tool may try the same save twice, in different ways.
        let is_repeat = problems.iter().any(|old| old.path == problem.path && old.cause == problem.cause);
        if !is_repeat {
            problems.push(problem);
        }
    }
    let items: Vec<String> = problems.iter().map(|problem| describe_problem(reader, problem)).collect();
    Ok(list(reader, &items, "errors"))
}

fn describe_problem(reader: &Reader, problem: &Problem) -> String {
    let what = match problem.outcome {
        Outcome::Warning => "warning about",
        Outcome::Conflict => "conflict in",
        Outcome::Refused | Outcome::Abandoned => "did not save",
    };
    let folder = if Reach::of(reader) == Reach::Files { ".crumbs/" } else { "" };
    let path = text::shorten(&problem.path, 400);
    let cause = text::shorten(&problem.cause, 400);
    let fix = text::shorten(&problem.fix, 400);
    let mut item = format!("{what} {folder}{path}: {cause}.\n  Fix: {fix}.");
    if let Some(draft) = problem.draft_path() {
        item += &format!(" Your text is in {}.", source(reader, &draft));
    }
    item
}

/// What others have done to the session's tasks. `held` are those that it still holds.
pub fn of_tasks(reader: &Reader, session: &Session, held: &[TaskId]) -> Result<String> {
    let told = &session.told;
    // A task can pass to a namesake with no change to the log.
    if reader.head()? == told.head && told.tasks.iter().all(|id| held.contains(id)) {
        return Ok(String::new());
    }
    let mut lines = Vec::new();
    for &id in &told.tasks {
        if held.contains(&id) {
            lines.extend(of_held_task(reader, session, id)?);
        } else {
            lines.extend(of_lost_task(reader, session, id)?);
        }
    }
    for &id in &told.awaited {
        if !told.tasks.contains(&id) {
            lines.extend(of_awaited_task(reader, session, id)?);
        }
    }
    let items: Vec<String> = lines.iter().map(|line| text::one_line(line).into_owned()).collect();
    Ok(list(reader, &items, "log"))
}

/// Of the tasks that the session holds, those that it does not know of, because someone else's undo gave them back.
pub fn brought_back(reader: &Reader, session: &Session, held: &[TaskId]) -> Result<Vec<TaskId>> {
    let mut returned = Vec::new();
    for &id in held.iter().filter(|id| !session.told.tasks.contains(id)) {
        let changes = untold_changes(reader, session, id)?;
        if undo_of_state(reader, session, &changes)?.is_some() {
            returned.push(id);
        }
    }
    Ok(returned)
}

/// Someone else's undo that is the latest change to the task's state. One of an answer is told with the notes.
fn undo_of_state(reader: &Reader, session: &Session, changes: &[(String, Seq)]) -> Result<Option<Commit>> {
    let Some((_, seq)) = changes.iter().find(|(name, _)| name == STATE) else { return Ok(None) };
    if changes.iter().any(|(name, other)| name == NOTES && other == seq) {
        return Ok(None);
    }
    Ok(commit_by_another(reader, session, *seq)?.filter(|commit| !commit.undoes.is_empty()))
}

fn of_held_task(reader: &Reader, session: &Session, id: TaskId) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    let changes = untold_changes(reader, session, id)?;
    if let Some(undo) = undo_of_state(reader, session, &changes)? {
        let actor = text::as_name(&undo.actor);
        lines.push(format!(
            "{actor} undid a change to task {id}. You hold it, and it is {}.",
            status_of(reader, id)?
        ));
    }
    let mut editor = None;
    for (name, seq) in changes.into_iter().rev() {
        let is_note = name == NOTES;
        if !is_note && !TaskFile::Definition.depends_on(&name) {
            continue;
        }
        let Some(commit) = commit_by_another(reader, session, seq)? else { continue };
        if is_note {
            lines.push(describe_note(reader, id, &commit)?);
        } else {
            editor = Some(text::as_name(&commit.actor));
        }
    }
    if let Some(editor) = editor {
        let definition = source(reader, &format!("tasks/{id}/task.md"));
        lines.insert(0, format!("{editor} changed your task {id}. Read {definition} again."));
    }
    Ok(lines)
}

/// Why a task is no longer the session's, unless the session gave it up itself.
fn of_lost_task(reader: &Reader, session: &Session, id: TaskId) -> Result<Option<String>> {
    let Some(task) = reader.task(id)? else { return of_ended_claim(reader, session, id) };
    // Whoever took it may use the same label, so the log cannot tell.
    if let Some(claim) = claim::of(reader, &task)? {
        let is_lost = !claim.relation_to(&reader.caller).may_write()
            || last_change_of_holder(reader, session, id)?.is_some();
        return Ok(
            is_lost.then(|| format!("task {id} is now held by {}. Stop work on it.", claim.describe()))
        );
    }
    if let Some(reviewer) = reader.proof(&task)?.and_then(|proof| proof.approved_by)
        && !session.goes_by(&reviewer)
        && last_change_of_holder(reader, session, id)?.is_some()
    {
        return Ok(Some(format!("{} approved task {id}, which is now done.", text::as_name(&reviewer))));
    }
    of_ended_claim(reader, session, id)
}

fn last_change_of_holder(reader: &Reader, session: &Session, id: TaskId) -> Result<Option<Seq>> {
    let changes = untold_changes(reader, session, id)?;
    Ok(changes.into_iter().find(|(name, _)| TaskFile::Owner.depends_on(name)).map(|(_, seq)| seq))
}

fn of_ended_claim(reader: &Reader, session: &Session, id: TaskId) -> Result<Option<String>> {
    let Some(seq) = last_change_of_holder(reader, session, id)? else { return Ok(None) };
    let Some(commit) = commit_by_another(reader, session, seq)? else { return Ok(None) };
    let actor = text::as_name(&commit.actor);
    let status = status_of(reader, id)?;
    Ok(Some(format!("{actor} ended your claim on task {id}, which is now {status}. Stop work on it.")))
}

/// The latest change that someone else has made to the task's state.
fn of_awaited_task(reader: &Reader, session: &Session, id: TaskId) -> Result<Option<String>> {
    for (name, seq) in untold_changes(reader, session, id)? {
        if name != STATE {
            continue;
        }
        let Some(commit) = commit_by_another(reader, session, seq)? else { continue };
        if commit.verb == requests::ANSWERED {
            return Ok(Some(describe_note(reader, id, &commit)?));
        }
        let actor = text::as_name(&commit.actor);
        let status = status_of(reader, id)?;
        return Ok(Some(format!("{actor} changed task {id}, which is now {status}.")));
    }
    Ok(None)
}

/// The name of each value that has changed since the session was last told, with the commit. The latest comes first.
fn untold_changes(reader: &Reader, session: &Session, id: TaskId) -> Result<Vec<(String, Seq)>> {
    reader.changes_after(Scope::Task(id), session.told.head)
}

/// `None` if the session made that commit itself.
fn commit_by_another(reader: &Reader, session: &Session, seq: Seq) -> Result<Option<Commit>> {
    let Some(commit) = reader.commit(seq)? else { return Ok(None) };
    let has_callers_name =
        reader.caller.name.as_ref().is_some_and(|name| holder::is_same_name(name, &commit.actor));
    if has_callers_name || session.goes_by(&commit.actor) {
        return Ok(None);
    }
    Ok(Some(commit))
}

fn describe_note(reader: &Reader, id: TaskId, commit: &Commit) -> Result<String> {
    let actor = text::as_name(&commit.actor);
    if commit.verb == "undid" {
        let status = status_of(reader, id)?;
        return Ok(format!("{actor} took back a note or an answer on task {id}, which is now {status}."));
    }
    let written = note_in(reader, id, commit)?;
    let notes = source(reader, &format!("tasks/{id}/notes"));
    if commit.verb != requests::ANSWERED {
        let last_line = text::lines(&written).last().unwrap_or_default();
        return Ok(format!("{actor} wrote in {notes}: {}", text::cite(last_line, 300)));
    }
    let answer = match written.split_once("] Answer: ") {
        Some((_, answer)) => answer,
        None => &written,
    };
    Ok(format!("{actor} answered on task {id}: {}. All of it is in {notes}.", text::cite(answer, 1000)))
}

fn note_in(reader: &Reader, id: TaskId, commit: &Commit) -> Result<String> {
    let Some(edit) = reader.edit_in(commit.seq, &task::notes(id))? else { return Ok(String::new()) };
    let written = text::decode(edit.bytes().unwrap_or_default());
    Ok(text::trim(&written).to_owned())
}

fn status_of(reader: &Reader, id: TaskId) -> Result<String> {
    let Some(task) = reader.task(id)? else { return Ok("removed".to_owned()) };
    let status = task.state.status.name();
    match task.state.shown_reason() {
        Some(reason) => Ok(format!("{status} ({})", text::cite(&reason, 200))),
        None => Ok(status.to_owned()),
    }
}

fn source(reader: &Reader, path: &str) -> String {
    Reach::of(reader).full_source(path)
}

fn list(reader: &Reader, items: &[String], rest_in: &str) -> String {
    let mut news = String::new();
    for item in items.iter().take(MAX_ITEMS) {
        news += &format!("crumbfs: {item}\n");
    }
    if items.len() > MAX_ITEMS {
        news += &format!("crumbfs: {} more are in {}.\n", items.len() - MAX_ITEMS, source(reader, rest_in));
    }
    news
}
