//! A task's section of the page.

use super::ActiveTask;
use super::advice::Advice;
use super::stored::{SeenClaim, StoredTask};
use crate::model::claim::Relation;
use crate::model::history::change::Commit;
use crate::model::request::labelled;
use crate::model::task::breadcrumb::Recovery;
use crate::model::task::state::Status;
use crate::model::text;
use crate::view::reach::Reach;
use crate::view::resume::git_report::short;
use crate::view::resume::layout::{excerpt, git_excerpt, joined};

const SMALLEST_PART: usize = 200;

impl ActiveTask {
    /// Each part that quotes users' text gets a fraction of `size`, so the whole may be longer than that.
    pub fn text(&self, size: usize) -> String {
        let stored = &self.stored;
        let advice = Advice::on(self);
        let part = (size / 4).max(SMALLEST_PART);
        let has_news = !self.trail.sessions.is_empty() || !self.git.lines.is_empty();
        let for_breadcrumb = if has_news { size / 3 } else { size * 2 / 3 };

        let mut page = heading(stored, advice.recovery);
        page += &notes(stored, part);
        page += &breadcrumb(stored, for_breadcrumb);
        page += &news_from_store(stored, part);
        page += &self.news_from_git(advice.recovery, part);
        page += &self.news_from_trail(part);
        if self.is_breadcrumb_behind() && advice.recovery != Recovery::Held && !self.git.lacks_work {
            page += "The breadcrumb may be out of date. Review that work, and do not redo what is done.\n";
        }
        page += &stored.proof.text(stored.id(), part * 2);
        page + &format!("Recovery: {}\n", advice.line)
    }

    fn is_breadcrumb_behind(&self) -> bool {
        self.stored.recorded_recovery() != Recovery::Start && self.has_unrecorded_work()
    }

    fn news_from_git(&self, recovery: Recovery, size: usize) -> String {
        let lines = match recovery {
            // That nothing has changed is news only where the work is about to be closed.
            Recovery::Finish => self.git_lines_or_all_clear(),
            _ => self.git.lines.clone(),
        };
        if lines.is_empty() {
            return String::new();
        }
        format!("{}, in git:\n{}", since(&self.stored), git_excerpt(&lines, size))
    }

    fn news_from_trail(&self, size: usize) -> String {
        let sessions = &self.trail.sessions;
        let mut page = String::new();
        for session in sessions {
            let share = (size / sessions.len()).max(SMALLEST_PART);
            page += &format!("{}, from {}", since(&self.stored), session.text(share));
        }
        page
    }
}

fn heading(task: &StoredTask, recovery: Recovery) -> String {
    let mut page = format!("\n## {}\n", task.heading);
    if let Some(status) = status(task) {
        page += &format!("Status: {status}\n");
    }
    if let Some(seen) = &task.claim {
        page += &format!("Owner: {}{}\n", seen.view.described, remark_on_claim(task, seen, recovery));
    }
    if task.was_taken() {
        page += "This work tree was working on it, until that owner took it.\n";
    }
    for line in &task.links.lines {
        page += &format!("{line}\n");
    }
    page
}

/// `None` if the heading's glyph says it all.
fn status(task: &StoredTask) -> Option<String> {
    let line = &task.line;
    let reason = line.reason.as_ref().map(|reason| text::cite(reason, 200));
    if let Some(awaits) = line.awaits {
        return Some(labelled(awaits.phrase(), &reason.unwrap_or_default()));
    }
    match line.status {
        Status::Blocked | Status::Paused => Some(format!("{} {}", line.status.name(), reason?)),
        _ => None,
    }
}

fn remark_on_claim(task: &StoredTask, seen: &SeenClaim, recovery: Recovery) -> String {
    if seen.is_own_sessions {
        return ". This claim is yours.".to_owned();
    }
    if seen.relation == Relation::Adoptable && seen.claim.is_gone() && recovery != Recovery::Wait {
        // Saving a key would adopt it too, but an agent that begins with the code would be late.
        return format!(". Its process died, so carry on in its place: first {}.", task.how_to_claim());
    }
    String::new()
}

fn notes(task: &StoredTask, size: usize) -> String {
    if task.notes.lines().next().is_none() {
        return String::new();
    }
    let path = task.source("notes");
    let quoted = task.notes.excerpt(size, |note, size| excerpt(note, size, &path));
    if task.has_more_notes {
        format!("Latest notes (all in {path}):\n{quoted}")
    } else {
        format!("Notes:\n{quoted}")
    }
}

fn breadcrumb(task: &StoredTask, size: usize) -> String {
    let Some(record) = &task.record else { return String::new() };
    let Some(breadcrumb) = &record.breadcrumb else { return String::new() };
    let mut page = String::new();
    let mut path = task.source("progress");
    if let Some(kept_at) = &breadcrumb.kept_at {
        page += "A blank save has wiped the breadcrumb. This is the last one that had text.\n";
        path = task.reach.source(kept_at);
    }
    page += &format!("Breadcrumb, {} old, from {}:\n", record.age.roughly(), place_of(&record.commit));
    page + &excerpt(&breadcrumb.text, size, &path)
}

/// Such as `/work/app on main at 1a2b3c4d`.
fn place_of(commit: &Commit) -> String {
    let mut place = text::as_place(&commit.tree);
    if let Some(branch) = &commit.branch {
        place += &format!(" on {}", text::as_place(branch));
    }
    if let Some(revision) = &commit.revision {
        place += &format!(" at {}", text::as_name(short(revision)));
    }
    place
}

/// The words that open each piece of news.
fn since(task: &StoredTask) -> &'static str {
    if task.breadcrumb().is_some() {
        "Since then"
    } else if task.claim.is_some() {
        "Since the claim"
    } else {
        "Since its start"
    }
}

fn news_from_store(task: &StoredTask, size: usize) -> String {
    let since = since(task);
    let changed = &task.changed;
    let mut page = String::new();
    if let Some(actor) = &changed.defined_by {
        let definition = match task.reach {
            Reach::Files => format!("tasks/{}/task.md", task.id()),
            Reach::Commands => "its definition".to_owned(),
        };
        page += &format!("{since}, {} changed {definition}:\n", text::as_name(actor));
        page += &excerpt(&joined(&changed.definition), size, &task.source("task.md"));
    }
    if let Some(actor) = &changed.answered_by {
        let outcome = if task.line.awaits.is_none() { ", and handed the task back" } else { "" };
        page += &format!("{since}, {} answered in the notes{outcome}.\n", text::as_name(actor));
    }
    if !changed.noted_by.is_empty() {
        let actors = changed.noted_by.iter().take(3).map(|actor| text::as_name(actor));
        page += &format!("{since}, {} added the last notes above.\n", text::join(actors, ", "));
    }
    page
}
