//! Asking a question, asking for a review, and answering either.

use serde_json::json;

use super::status;
use crate::model::code::Depth;
use crate::model::history::change::{Scope, Seq};
use crate::model::request::{Awaits, Message, MessageKind, Request};
use crate::model::run::{Finish, Wish};
use crate::model::session::push_bounded;
use crate::model::task::id::TaskRef;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::{STATE, TaskFile};
use crate::model::task::state::{self, Status};
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::claim::{self, check};
use crate::ops::run::attempt;
use crate::ops::session::waking;
use crate::ops::{Force, Mode, blank, code, proof, task};
use crate::store::{Reader, Tx};

pub const ANSWERED: &str = "answered";
/// The request and the notes have the whole text.
const REASON_BYTES: usize = 1000;
const BETWEEN_QUESTIONS: &str = "\n\n---\n\n";

/// A save of `status`.
pub fn save_status(tx: &mut Tx, id: TaskId, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() {
        return Err(blank("status"));
    }
    let written = text::utf8(bytes)?;
    let written = reply_below(tx, id, written)?.unwrap_or(written);
    // An answer is no status, so the file must not go on showing it.
    if write_status(tx, id, written)? { Ok(()) } else { keep_as_written(tx, id, written) }
}

/// A task that awaits both an answer and a review shows its question, whichever was written last.
fn keep_as_written(tx: &mut Tx, id: TaskId, written: &str) -> Result<()> {
    let is_review =
        Message::parse(written).is_some_and(|message| message.kind == MessageKind::Request(Awaits::Review));
    if is_review && tx.request(&task::live(tx, id)?)?.is_some_and(|request| request.then.is_some()) {
        return Ok(());
    }
    task::keep_original_text(tx, id, TaskFile::Status, written)
}

/// What someone added, in an editor, below the line of a task that awaits a reply.
fn reply_below<'w>(tx: &Tx, id: TaskId, written: &'w str) -> Result<Option<&'w str>> {
    if tx.request(&task::live(tx, id)?)?.is_none() {
        return Ok(None);
    }
    let shown = tx.record(id)?.file(TaskFile::Status).unwrap_or_default();
    let below =
        text::trim(written).strip_prefix(text::trim(&shown)).filter(|rest| rest.starts_with(['\r', '\n']));
    Ok(below.map(text::trim).filter(|reply| Message::parse(reply).is_some() || Status::parse(reply).is_ok()))
}

/// A status and its reason, or a message. Returns whether it was an answer.
pub fn write_status(tx: &mut Tx, id: TaskId, written: &str) -> Result<bool> {
    match Message::parse(written) {
        Some(message) => send(tx, id, &message).map(|()| message.kind == MessageKind::Answer),
        None => {
            Status::parse(written).and_then(|(status, reason)| set_status(tx, id, status, reason, Force::No))
        }
    }
}

/// Reopening a task that is blocked in someone else's hands gives it back to them, as an answer does. Returns
/// whether that happened.
pub fn set_status(
    tx: &mut Tx,
    id: TaskId,
    status: Status,
    reason: Option<String>,
    force: Force,
) -> Result<bool> {
    let task = task::live(tx, id)?;
    if status == Status::Open && force == Force::No && unblocks_for_another(tx, &task)? {
        let text = reason.unwrap_or_else(|| "Go on; it is unblocked.".to_owned());
        return send(tx, id, &Message::new(MessageKind::Answer, &text)).map(|()| true);
    }
    status::set(tx, id, status, reason, force).map(|()| false)
}

fn unblocks_for_another(tx: &Tx, task: &TaskIndexRow) -> Result<bool> {
    if let Some(request) = tx.request(task)? {
        return Ok(!proof::is_requester(tx, task, &request)?);
    }
    // An agent that has lost its claim must still be refused. It can write `answer:` if it means that.
    let is_person = tx.caller.name.is_none() && tx.caller.session.is_none();
    if !is_person || task.state.status != Status::Blocked {
        return Ok(false);
    }
    let Some(claim) = claim::of(tx, task)? else { return Ok(false) };
    let is_live_sessions = claim.owning_session().is_some() && !claim.is_gone();
    Ok(is_live_sessions || !claim.relation_to(&tx.caller).may_write())
}

pub fn send(tx: &mut Tx, id: TaskId, message: &Message) -> Result<()> {
    if message.text.is_empty() && message.kind != MessageKind::Request(Awaits::Review) {
        let example = if message.kind == MessageKind::Answer { "answer" } else { "ask" };
        return Err(Kind::Invalid.because(
            "a question or an answer needs its text",
            tx.caller.advice(
                format!("give it after the task, as in `crumbfs {example} {id} TEXT`, or in status after `{example}:`"),
                "type it in the box",
            ),
        ));
    }
    match message.kind {
        MessageKind::Request(awaits) => request(tx, id, awaits, message),
        MessageKind::Answer => answer(tx, id, message),
    }
}

fn request(tx: &mut Tx, id: TaskId, awaits: Awaits, message: &Message) -> Result<()> {
    let task = task::live(tx, id)?;
    if !task.is_outstanding() {
        let cause = format!("task {id} is {}", task.state.status.name());
        return Err(
            Kind::Busy.because(cause, format!("run `crumbfs reopen {id}` first, or write to its notes"))
        );
    }
    check::admit(tx, &task)?;
    attempt::check_may_change(tx, &task)?;
    if awaits == Awaits::Review && attempt::is_callers(tx, &task)? {
        return status::note_finish(tx, id, Finish { wish: Wish::Review, words: message.text.clone() });
    }
    let task = task::live(tx, id)?;
    let earlier = tx.request(&task)?;
    let earlier_one = |awaits: Awaits| earlier.as_ref().and_then(|earlier| earlier.awaiting(awaits)).cloned();
    let mut has_other_askers = false;
    let text = match earlier_one(awaits) {
        // A tool may make the same save twice.
        Some(same) if has_asked(&same.text, &message.text) => return Ok(()),
        // A second question must not hide the first.
        Some(first) if awaits == Awaits::Answer => {
            let is_anothers = !proof::is_requester(tx, &task, &first)?;
            has_other_askers = is_anothers || first.has_other_askers;
            let signature = if is_anothers { format!(" (from {})", first.by.name) } else { String::new() };
            format!("{}{signature}{BETWEEN_QUESTIONS}{}", first.text, message.text)
        }
        _ => message.text.clone(),
    };
    let is_in_progress = task.state.status == Status::InProgress && task.state.holder.is_none();
    let was_unclaimed_work = earlier.as_ref().map_or(is_in_progress, |earlier| earlier.was_unclaimed_work);
    tx.event(
        "asked",
        if awaits == Awaits::Review { format!("for a review of #{id}") } else { format!("about #{id}") },
    );
    let new = Request { awaits, by: tx.author()?, was_unclaimed_work, text, has_other_askers, then: None };
    let request = match (awaits, earlier_one(Awaits::Answer)) {
        (Awaits::Answer, _) => Request { then: earlier_one(Awaits::Review).map(Box::new), ..new },
        (Awaits::Review, Some(question)) => Request { then: Some(Box::new(new)), ..question },
        (Awaits::Review, None) => new,
    };
    if awaits == Awaits::Review {
        code::examine(tx, &task, Depth::Commits)?;
    }
    block_on(tx, &task, &request)?;
    task::add_signed_note(tx, id, &message.note())?;
    if task.state.holder.is_none() {
        tell_session_later(tx, id)?;
    }
    if awaits == Awaits::Review { proof::warn_before_review(tx, &task) } else { Ok(()) }
}

fn has_asked(all: &str, one: &str) -> bool {
    let between = |text: &str| format!("{BETWEEN_QUESTIONS}{text}{BETWEEN_QUESTIONS}");
    !one.is_empty() && between(all).contains(&between(one))
}

fn block_on(tx: &mut Tx, task: &TaskIndexRow, request: &Request) -> Result<()> {
    let line = text::join(request.text.replace(BETWEEN_QUESTIONS, " · ").split_whitespace(), " ");
    let reason = (!line.is_empty()).then(|| text::shorten(&line, REASON_BYTES).into_owned());
    let state = task.state.with_status(Status::Blocked, reason);
    task::set_state_with(tx, task.id, &state, Request::KEY, Some(json!(request)))
}

/// A session hears of the tasks that it holds. This makes it hear of this one too.
fn tell_session_later(tx: &mut Tx, id: TaskId) -> Result<()> {
    let Some(traced) = tx.caller.session.clone() else { return Ok(()) };
    let Some(mut session) = tx.session_to_change(&traced.principal)? else { return Ok(()) };
    push_bounded(&mut session.told.awaited, id);
    tx.save_session(&session)
}

/// Anyone may answer. Unless it still awaits a review, the task goes back to its holder with a fresh lease. It goes back
/// to the queue if it has no holder, or if the session that worked on it has ended or died.
fn answer(tx: &mut Tx, id: TaskId, message: &Message) -> Result<()> {
    let task = task::live(tx, id)?;
    if task.state.status != Status::Blocked {
        return Err(Kind::Busy.because(
            format!("task {id} is {}, and awaits no answer", task.state.status.name()),
            tx.caller.advice(
                format!("see in its notes whether someone has answered, and add yours with `crumbfs note {id} TEXT`"),
                "see in its notes whether someone has answered, and add a note on its page",
            ),
        ));
    }
    tx.event(ANSWERED, format!("#{id}"));
    attempt::note_answer(tx, &task)?;
    let request = tx.request(&task)?;
    if let Some(request) = &request {
        waking::note_reply(tx, id, request)?;
    }
    if let Some(review) = request.as_ref().and_then(|request| request.then.as_ref()) {
        block_on(tx, &task, review)?;
        return task::add_signed_note(tx, id, &message.note());
    }
    let goes_on = match claim::of(tx, &task)? {
        Some(claim) => !claim.has_lost_its_session(),
        None => request.is_some_and(|request| request.was_unclaimed_work),
    };
    let status = if goes_on { Status::InProgress } else { Status::Open };
    task::set_state(tx, id, &task.state.with_status(status, None))?;
    task::add_signed_note(tx, id, &message.note())?;
    task::restart_lease(tx, id)
}

/// Tells the holder why its work did not land. A task that awaited a review is then in progress again.
pub fn send_back(tx: &mut Tx, id: TaskId, cause: &str) -> Result<()> {
    let task = task::find(tx, &TaskRef::Number(id))?;
    if tx.request(&task)?.is_some_and(|request| request.awaits == Awaits::Review) {
        return answer(tx, id, &Message::new(MessageKind::Answer, cause));
    }
    tx.event("noted", format!("#{id}: it did not land"));
    task::add_signed_note(tx, id, cause)
}

/// The answer's own text, from the note that [`answer`] has added.
pub fn answer_in(note: &str) -> &str {
    note.split_once("] Answer: ").map_or(note, |(_, answer)| answer)
}

/// Whether the answer in this commit was to a request for a review, and not to a question.
pub fn has_sent_back(reader: &Reader, id: TaskId, answer: Seq) -> Result<bool> {
    let states = reader.logged_edits(&Scope::Task(id).address(STATE))?;
    let before = states.iter().rfind(|logged| logged.seq < answer).and_then(|logged| logged.edit.bytes());
    let request: Option<Request> = before.and_then(|json| state::detail(json, Request::KEY));
    Ok(request.is_some_and(|request| request.awaits == Awaits::Review))
}

/// Adds to a message that is written in pieces, as a shell writes each line. `before` is what was sent already.
/// Returns `false` if that was no message.
pub fn amend(tx: &mut Tx, id: TaskId, before: &[u8], written: &[u8]) -> Result<bool> {
    let (before, written) = (text::utf8(before)?, text::utf8(written)?);
    let (Some(first), Some(rest)) = (Message::parse(before), written.strip_prefix(before)) else {
        return Ok(false);
    };
    let Some(whole) = Message::parse(written).filter(|whole| whole.kind == first.kind) else {
        return Ok(false);
    };
    if whole == first {
        return Ok(true);
    }
    let task = task::live(tx, id)?;
    if first.kind == MessageKind::Answer {
        tx.event(ANSWERED, format!("#{id}"));
    } else if let Some(mut request) = tx.request(&task)? {
        let amended = match &mut request.then {
            Some(review) if first.kind == MessageKind::Request(Awaits::Review) => &mut review.text,
            _ => &mut request.text,
        };
        *amended = format!("{}{}", amended.strip_suffix(&first.text).unwrap_or(amended), whole.text);
        block_on(tx, &task, &request)?;
        keep_as_written(tx, id, written)?;
    }
    task::save_notes(tx, id, text::ended(rest).as_bytes(), Mode::Append).map(|()| true)
}
