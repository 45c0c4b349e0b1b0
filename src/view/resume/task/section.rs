//! A task's section of the page.

use super::ActiveTask;
use super::advice::Advice;
use super::stored::{SeenClaim, StoredTask};
use crate::model::claim::Relation;
use crate::model::history::change::Commit;
use crate::model::request::labelled;
use crate::model::session::Liveness;
use crate::model::task::breadcrumb::Recovery;
use crate::model::task::state::Status;
use crate::model::text;
use crate::model::trail::keeping::OUTPUT_BYTES;
use crate::view::layout::{excerpt, git_excerpt, joined};
use crate::view::reach::Reach;
use crate::view::resume::git_report::short;
use crate::view::task::briefing::Briefing;

const SMALLEST_PART: usize = 200;
const WAS_TAKEN: &str = "This work tree was working on it, until that owner took it.\n";

impl ActiveTask {
    /// Each part that quotes users' text gets a fraction of `size`, so the whole may be longer than that.
    pub fn text(&self, size: usize) -> String {
        match &self.briefing {
            Some(briefing) => self.whole_text(briefing, size),
            None => self.brief_text(),
        }
    }

    /// For a task that the reader should leave alone, for now at least.
    fn brief_text(&self) -> String {
        let stored = &self.stored;
        let mut page = format!("\n## {}\n", stored.heading);
        if let Some(status) = status(stored) {
            page += &format!("Status: {status}\n");
        }
        if !stored.changed.noted_by.is_empty() && !stored.is_held() {
            page += &format!("There are new notes in {}.\n", stored.source("notes"));
        }
        if stored.was_taken() {
            page += WAS_TAKEN;
        }
        if self.comes_after.is_some()
            && let Some(breadcrumb) = stored.breadcrumb()
        {
            page += &excerpt(&breadcrumb.text, SMALLEST_PART, &stored.source("progress"));
        }
        page + &format!("Recovery: {}\n", Advice::on(self).line)
    }

    fn whole_text(&self, briefing: &Briefing, size: usize) -> String {
        let stored = &self.stored;
        let advice = Advice::on(self);
        let part = (size / 6).max(SMALLEST_PART);

        let mut page = heading(stored, &advice, self.comes_after.is_none());
        page += &briefing.text(part * 3 / 2);
        page += &notes(stored, part);
        page += &self.trail.conversation.text(part * 3);
        page += &breadcrumb(stored, part * 2);
        page += &news_from_store(stored, part);
        page += &self.news_from_git(advice.recovery, part);
        page += &self.news_from_trail(part * 3 / 2);
        if self.is_breadcrumb_behind() && !self.git.lacks_work {
            page += "The breadcrumb may be out of date. Review that work, and do not redo what is done.\n";
        }
        // The advice says it, where only that is left.
        if stored.recorded_recovery() != Recovery::Finish && stored.proof.asks_for_anything() {
            page += &format!("To finish it: {}.\n", briefing.to_finish);
        }
        page += &stored.proof.text(stored.id(), (part * 2).min(OUTPUT_BYTES));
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
        let command = format!("crumbfs trail {}", self.stored.id());
        let mut page = String::new();
        for session in sessions {
            let share = (size / sessions.len()).max(SMALLEST_PART);
            page += &format!("{}, from {}", since(&self.stored), session.text(share, &command));
        }
        page
    }
}

fn heading(task: &StoredTask, advice: &Advice, is_next: bool) -> String {
    let mut page = format!("\n## {}\n", task.heading);
    if let Some(status) = status(task) {
        page += &format!("Status: {status}\n");
    }
    if let Some(seen) = &task.claim {
        let may_carry_on = is_next && advice.recovery != Recovery::Wait;
        page += &format!("Owner: {}{}\n", seen.view.described, remark_on_claim(task, seen, may_carry_on));
    }
    if task.was_taken() {
        page += WAS_TAKEN;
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

fn remark_on_claim(task: &StoredTask, seen: &SeenClaim, may_carry_on: bool) -> String {
    if seen.is_own_sessions {
        return ". This claim is yours.".to_owned();
    }
    if seen.relation == Relation::Adoptable && seen.claim.is_gone() && may_carry_on {
        // Saving a key would adopt it too, but an agent that begins with the code would be late.
        return format!(". Its process died, so carry on in its place: first {}.", task.how_to_claim());
    }
    let has_ended = seen.claim.claiming_session().is_some_and(|session| session.liveness == Liveness::Ended);
    if has_ended && seen.claim.is_here && may_carry_on {
        return format!(". Its session has ended, so carry on in its place: first {}.", task.how_to_claim());
    }
    if seen.claim.is_limited() && may_carry_on {
        return format!(". It hit a usage limit, so carry on in its place: first {}.", task.how_to_claim());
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
        let what = if changed.was_sent_back { "did not approve it, said why" } else { "answered" };
        page += &format!("{since}, {} {what} in the notes{outcome}.\n", text::as_name(actor));
    }
    if !changed.noted_by.is_empty() {
        let actors = changed.noted_by.iter().take(3).map(|actor| text::as_name(actor));
        page += &format!("{since}, {} added the last notes above.\n", text::join(actors, ", "));
    }
    page
}
