//! What a session's hook tells it, once: its own refused writes, and what others have done to its tasks.

use std::collections::HashSet;

use crate::model::claim::holder;
use crate::model::history::change::{Commit, Edit, Scope, Seq};
use crate::model::problem::{Outcome, Problem};
use crate::model::session::Session;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::{NOTES, STATE, TaskFile};
use crate::model::{Result, TaskId, text};
use crate::ops::claim;
use crate::ops::task::{self, requests};
use crate::store::Reader;
use crate::view::reach::Reach;

/// For a note or an answer.
const TEXT_BYTES: usize = 2000;

/// The most important first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Importance {
    /// It must stop work on a task.
    Loss,
    /// An answer, a review's outcome, or a claim that has come back.
    Decision,
    OwnWrite,
    Definition,
    Note,
}

pub struct NewsItem {
    pub importance: Importance,
    pub text: String,
    /// The path at which to read it, if there is no room for it.
    pub whole_in: String,
}

fn item(importance: Importance, text: &str) -> NewsItem {
    NewsItem { importance, text: text::one_line(text).into_owned(), whole_in: "log".to_owned() }
}

/// The causes and fixes of the session's own entries in `errors`.
pub fn of_problems(reader: &Reader, session: &Session) -> Result<Vec<NewsItem>> {
    let mut problems: Vec<Problem> = Vec::new();
    for &id in &session.told.pending_problems {
        let Some(problem) = reader.problem(id)? else { continue };
        // A tool may try the same save twice, in different ways.
        let is_repeat = problems.iter().any(|old| old.path == problem.path && old.cause == problem.cause);
        if !is_repeat {
            problems.push(problem);
        }
    }
    let as_item = |problem: &Problem| NewsItem {
        importance: Importance::OwnWrite,
        text: describe_problem(reader, problem),
        whole_in: "errors".to_owned(),
    };
    Ok(problems.iter().map(as_item).collect())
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
pub fn of_tasks(reader: &Reader, session: &Session, held: &[TaskId]) -> Result<Vec<NewsItem>> {
    let told = &session.told;
    // A task can pass to a namesake with no change to the log.
    if reader.head()? == told.head && told.tasks.iter().all(|id| held.contains(id)) {
        return Ok(Vec::new());
    }
    let mut items = Vec::new();
    for &id in &told.tasks {
        if held.contains(&id) {
            items.extend(of_held_task(reader, session, id)?);
        } else {
            items.extend(of_lost_task(reader, session, id)?);
        }
    }
    for &id in &told.awaited {
        if !told.tasks.contains(&id) {
            items.extend(of_awaited_task(reader, session, id)?);
        }
    }
    Ok(items)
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

fn of_held_task(reader: &Reader, session: &Session, id: TaskId) -> Result<Vec<NewsItem>> {
    let mut items = Vec::new();
    let changes = untold_changes(reader, session, id)?;
    if let Some(undo) = undo_of_state(reader, session, &changes)? {
        let actor = text::as_name(&undo.actor);
        let status = status_of(reader, id)?;
        let text = format!("{actor} undid a change to task {id}. You hold it, and it is {status}.");
        items.push(item(Importance::Decision, &text));
    }
    let mut editor = None;
    for (name, seq) in changes.into_iter().rev() {
        let is_note = name == NOTES;
        if !is_note && !TaskFile::Definition.depends_on(&name) {
            continue;
        }
        let Some(commit) = commit_by_another(reader, session, seq)? else { continue };
        if is_note {
            items.push(of_note(reader, id, &commit)?);
        } else {
            editor = Some(text::as_name(&commit.actor));
        }
    }
    if let Some(editor) = editor {
        let definition = source(reader, &format!("tasks/{id}/task.md"));
        items.push(item(
            Importance::Definition,
            &format!("{editor} changed your task {id}. Read {definition} again."),
        ));
    }
    Ok(items)
}

/// Why a task is no longer the session's, unless the session gave it up itself.
fn of_lost_task(reader: &Reader, session: &Session, id: TaskId) -> Result<Option<NewsItem>> {
    let Some(task) = reader.task(id)? else { return of_ended_claim(reader, session, id) };
    // Whoever took it may use the same label, so the log cannot tell.
    if let Some(claim) = claim::of(reader, &task)? {
        let is_lost = !claim.relation_to(&reader.caller).may_write()
            || last_change_of_holder(reader, session, id)?.is_some();
        let text = format!("task {id} is now held by {}. Stop work on it.", claim.describe());
        return Ok(is_lost.then(|| item(Importance::Loss, &text)));
    }
    if last_change_of_holder(reader, session, id)?.is_some()
        && let Some(approval) = of_approval(reader, session, &task)?
    {
        return Ok(Some(approval));
    }
    of_ended_claim(reader, session, id)
}

fn of_approval(reader: &Reader, session: &Session, task: &TaskIndexRow) -> Result<Option<NewsItem>> {
    let reviewer = reader.proof(task)?.and_then(|proof| proof.approved_by);
    let Some(reviewer) = reviewer.filter(|reviewer| !session.goes_by(reviewer)) else { return Ok(None) };
    let mut text = format!("{} approved task {}, which is now done", text::as_name(&reviewer), task.id);
    if let Some(comment) = &task.state.reason {
        text += &format!(": {}", cite_whole(comment));
    }
    Ok(Some(item(Importance::Decision, &(text + "."))))
}

fn last_change_of_holder(reader: &Reader, session: &Session, id: TaskId) -> Result<Option<Seq>> {
    let changes = untold_changes(reader, session, id)?;
    Ok(changes.into_iter().find(|(name, _)| TaskFile::Owner.depends_on(name)).map(|(_, seq)| seq))
}

fn of_ended_claim(reader: &Reader, session: &Session, id: TaskId) -> Result<Option<NewsItem>> {
    let Some(seq) = last_change_of_holder(reader, session, id)? else { return Ok(None) };
    let Some(commit) = commit_by_another(reader, session, seq)? else { return Ok(None) };
    let actor = text::as_name(&commit.actor);
    let status = status_of(reader, id)?;
    let text = format!("{actor} ended your claim on task {id}, which is now {status}. Stop work on it.");
    Ok(Some(item(Importance::Loss, &text)))
}

/// The latest change that someone else has made to the task's state.
fn of_awaited_task(reader: &Reader, session: &Session, id: TaskId) -> Result<Option<NewsItem>> {
    for (name, seq) in untold_changes(reader, session, id)? {
        if name != STATE {
            continue;
        }
        let Some(commit) = commit_by_another(reader, session, seq)? else { continue };
        if commit.verb == requests::ANSWERED {
            return Ok(Some(of_note(reader, id, &commit)?));
        }
        if let Some(task) = reader.task(id)?
            && let Some(approval) = of_approval(reader, session, &task)?
        {
            return Ok(Some(approval));
        }
        let actor = text::as_name(&commit.actor);
        let status = status_of(reader, id)?;
        return Ok(Some(item(
            Importance::Decision,
            &format!("{actor} changed task {id}, which is now {status}."),
        )));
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

fn of_note(reader: &Reader, id: TaskId, commit: &Commit) -> Result<NewsItem> {
    let actor = text::as_name(&commit.actor);
    if commit.verb == Commit::UNDO_VERB {
        let status = status_of(reader, id)?;
        let text = format!("{actor} took back a note or an answer on task {id}, which is now {status}.");
        return Ok(item(Importance::Decision, &text));
    }
    let written = lines_added(reader, id, commit)?;
    let whole_in = format!("tasks/{id}/notes");
    let notes = source(reader, &whole_in);
    if commit.verb != requests::ANSWERED {
        let text = if written.is_empty() {
            format!("{actor} changed {notes}.")
        } else {
            format!("{actor} wrote in {notes}: {}", cite_whole(&written))
        };
        return Ok(NewsItem { whole_in, ..item(Importance::Note, &text) });
    }
    let answer = requests::answer_in(&written);
    let what = if requests::has_sent_back(reader, id, commit.seq)? {
        format!("did not approve task {id}, and sent it back")
    } else {
        format!("answered on task {id}")
    };
    let text = format!("{actor} {what}: {}. All of it is in {notes}.", cite_whole(answer));
    Ok(NewsItem { whole_in, ..item(Importance::Decision, &text) })
}

/// A long text keeps its start and its end.
fn cite_whole(written: &str) -> String {
    text::cite(&text::both_ends(written, TEXT_BYTES), usize::MAX)
}

/// An editor saves the whole file, of which most is not new.
fn lines_added(reader: &Reader, id: TaskId, commit: &Commit) -> Result<String> {
    let address = task::notes(id);
    let Some(edit) = reader.edit_in(commit.seq, &address)? else { return Ok(String::new()) };
    let mut earlier = String::new();
    if matches!(edit, Edit::Set(_)) {
        for logged in reader.logged_edits(&address)?.iter().filter(|logged| logged.seq < commit.seq) {
            earlier += &text::decode(logged.edit.bytes().unwrap_or_default());
            earlier.push('\n');
        }
    }
    let known: HashSet<&str> = text::lines(&earlier).collect();
    let written = text::decode(edit.bytes().unwrap_or_default());
    Ok(text::join(text::lines(text::trim(&written)).filter(|line| !known.contains(line)), "\n"))
}

fn status_of(reader: &Reader, id: TaskId) -> Result<String> {
    let Some(task) = reader.task(id)? else { return Ok("removed".to_owned()) };
    let status = task.state.status.name();
    match task.state.shown_reason() {
        Some(reason) => Ok(format!("{status} ({})", cite_whole(&reason))),
        None => Ok(status.to_owned()),
    }
}

fn source(reader: &Reader, path: &str) -> String {
    Reach::of(reader).full_source(path)
}
