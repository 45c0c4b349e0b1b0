//! All that one hook tells its session: news, the briefing of each new task, and reminders.

use super::news::{self, Importance, NewsItem};
use super::reminders;
use crate::model::claim::Claim;
use crate::model::session::Session;
use crate::model::session::told::Receipt;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId};
use crate::ops::session::reminders::due;
use crate::ops::task::context;
use crate::store::Reader;
use crate::view::layout::{excerpt, fitted, title_line};
use crate::view::reach::Reach;
use crate::view::task::briefing::{Briefing, NOTE_LINES};
use crate::view::task::notes::Notes;
use crate::view::task::open_proof::OpenProof;
use crate::view::task::task_line::TaskLines;

/// A hook may inject 10,000 bytes, and its snapshot may have news too.
const BYTES: usize = 8500;
const NEWS_BYTES: usize = 5500;
/// With less room than this, a briefing waits for the next hook.
const SMALLEST_BRIEFING: usize = 2500;

/// Who reads a hook's output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Nobody,
    /// A start hook gives the resume instead.
    ReaderOfResume,
    Subagent {
        is_after_call: bool,
    },
    MainAgent {
        is_after_call: bool,
    },
}

#[derive(Default)]
pub struct Bulletin {
    pub text: String,
    /// What counts as told once the text is printed.
    pub receipt: Receipt,
    /// Whether it says to stop work on a task.
    pub tells_of_loss: bool,
}

impl Bulletin {
    /// `claims` are those that the session holds now.
    pub fn load(reader: &Reader, session: &Session, claims: &[Claim], audience: Audience) -> Result<Self> {
        let told = &session.told;
        let held = Vec::from_iter(claims.iter().map(|claim| claim.task));
        let can_tell = matches!(audience, Audience::Subagent { .. } | Audience::MainAgent { .. });
        let mut bulletin = Self::default();
        let mut items = Vec::new();
        if can_tell {
            items = news::of_problems(reader, session)?;
            bulletin.receipt.problems.clone_from(&told.pending_problems);
        }
        // News of tasks waits for the main agent. With no task there is none, and only the marker moves.
        if matches!(audience, Audience::MainAgent { .. }) || told.tasks.is_empty() && told.awaited.is_empty()
        {
            items.extend(news::of_tasks(reader, session, &held)?);
            bulletin.receipt.head = reader.head()?;
            bulletin.receipt.ended = told.tasks.iter().copied().filter(|id| !held.contains(id)).collect();
            bulletin.receipt.settled = no_longer_awaited(reader, &told.awaited)?;
        }
        bulletin.add_news(reader, items);
        if can_tell {
            let is_new = |claim: &&Claim| !claim.is_guessed() && !told.briefed.contains(&claim.task);
            for claim in claims.iter().filter(is_new) {
                bulletin.add_briefing(reader, claim.task)?;
            }
        } else if audience == Audience::ReaderOfResume && held.len() == 1 {
            bulletin.receipt.briefed.clone_from(&held);
        }
        bulletin.add_reminders(reader, &held, audience)?;
        Ok(bulletin)
    }

    /// For a host that names no session.
    pub fn of_reminders(reader: &Reader, held: &[TaskId], audience: Audience) -> Result<Self> {
        let mut bulletin = Self::default();
        bulletin.add_reminders(reader, held, audience)?;
        Ok(bulletin)
    }

    /// The most important comes first. What has no room is counted.
    fn add_news(&mut self, reader: &Reader, mut items: Vec<NewsItem>) {
        items.sort_by_key(|item| item.importance);
        self.tells_of_loss = items.iter().any(|item| item.importance == Importance::Loss);
        let mut left_out: Vec<NewsItem> = Vec::new();
        for item in items {
            if left_out.is_empty() && self.text.len() + item.text.len() <= NEWS_BYTES {
                self.text += &format!("crumbfs: {}\n", item.text);
            } else {
                left_out.push(item);
            }
        }
        let mut places =
            Vec::from_iter(left_out.iter().map(|item| Reach::of(reader).full_source(&item.whole_in)));
        places.sort();
        places.dedup();
        places.truncate(3);
        if !places.is_empty() {
            self.text += &format!("crumbfs: {} more are in {}.\n", left_out.len(), places.join(" and "));
        }
    }

    fn add_briefing(&mut self, reader: &Reader, id: TaskId) -> Result<()> {
        let room = BYTES.saturating_sub(self.text.len());
        let Some(task) = reader.task(id)?.filter(|_| room >= SMALLEST_BRIEFING) else { return Ok(()) };
        self.text += &briefing(reader, &task, room)?;
        self.receipt.briefed.push(id);
        Ok(())
    }

    fn add_reminders(&mut self, reader: &Reader, held: &[TaskId], audience: Audience) -> Result<()> {
        const MAX_REMINDERS: usize = 5;
        let (Audience::Subagent { is_after_call: true } | Audience::MainAgent { is_after_call: true }) =
            audience
        else {
            return Ok(());
        };
        for reminder in due(reader, held)?.iter().take(MAX_REMINDERS) {
            self.text += &reminders::text(reader, reminder);
            self.receipt.reminders.push((reminder.task, reminder.breadcrumb));
        }
        Ok(())
    }
}

fn no_longer_awaited(reader: &Reader, ids: &[TaskId]) -> Result<Vec<TaskId>> {
    let mut settled = Vec::new();
    for &id in ids {
        let request = match reader.task(id)? {
            Some(task) => reader.request(&task)?,
            None => None,
        };
        if request.is_none() {
            settled.push(id);
        }
    }
    Ok(settled)
}

fn briefing(reader: &Reader, task: &TaskIndexRow, room: usize) -> Result<String> {
    let id = task.id;
    let reach = Reach::of(reader);
    let Some(line) = TaskLines::of_ids(reader, &[id])?.0.pop() else { return Ok(String::new()) };
    let mut opening = format!("crumbfs: you hold {}", title_line(reader, &line, 300)?);
    opening += if reach == Reach::Files { ". Paths are under .crumbs/.\n" } else { ".\n" };
    if has_earlier_work(reader, id)? {
        opening += &format!(
            "Work on it has begun. Unless you have seen it in {}, read that first.\n",
            reach.source("resume")
        );
    }
    let briefing = Briefing::load(reader, task, &OpenProof::load(reader, id)?, reach)?;
    let notes = Notes::load(reader, id)?.latest(NOTE_LINES);
    let path = reach.source(&format!("tasks/{id}/notes"));
    let whole = |size: usize| {
        let mut page = opening.clone() + &briefing.text(size * 3 / 4);
        if notes.lines().next().is_some() {
            page += "Its latest notes:\n";
            page += &notes.excerpt(size / 4, |note, size| excerpt(note, size, &path));
        }
        page + &format!("To finish it: {}.\n", briefing.to_finish)
    };
    Ok(fitted(room, whole).unwrap_or_else(|| format!("{opening}Read `crumbfs show {id}`.\n")))
}

/// Whether another session has held it, or someone else has left a breadcrumb.
fn has_earlier_work(reader: &Reader, id: TaskId) -> Result<bool> {
    let is_anothers = |name: &str| !reader.caller.is_session_name(name);
    if reader.sessions_that_held(id)?.iter().any(|session| is_anothers(&session.name)) {
        return Ok(true);
    }
    let Some(saved) = reader.stat(&context::breadcrumb(id))? else { return Ok(false) };
    Ok(reader.commit(saved.seq)?.is_some_and(|commit| is_anothers(&commit.actor)))
}
