//! The resume as text, and how its parts share the room.

use std::fmt;

use super::crash::Beside;
use super::task::ActiveTask;
use super::{BYTES, Resume};
use crate::model::{TaskId, text};
use crate::view::layout::{fitted, last_lines};
use crate::view::protocol;
use crate::view::reach::Reach;

/// Set aside for the line that names the tasks which did not fit.
const CUT_NOTICE_BYTES: usize = 300;
const MEMORY_HEADING_BYTES: usize = 100;
const SMALLEST_CRASH_SIZE: usize = 600;

impl Resume {
    /// At most `limit` bytes. Whatever is cut is named by its path.
    pub fn text(&self, limit: usize) -> String {
        let footer = self.footer();
        let room = limit.saturating_sub(footer.len() + CUT_NOTICE_BYTES);
        let for_memory = self.memory.len().min(room / 4) + MEMORY_HEADING_BYTES;

        let mut page = self.header();
        self.add_work(&mut page, room.saturating_sub(for_memory));
        self.add_memory(&mut page, room);
        page + &footer
    }

    fn header(&self) -> String {
        let mut header = String::from("# Resume\n");
        if self.run_task.is_some() {
            return header;
        }
        if let Some(name) = &self.session {
            header += &format!("You are session {name}. Claim under that name.\n");
        }
        for line in &self.remote {
            header += &format!("{}\n", text::one_line(line));
        }
        header.extend(self.last_conversation.as_deref());
        header += &self.unmounted.text(self.reach);
        if let Some(closed) = &self.closed {
            header += &closed.text(600);
        }
        header
    }

    /// What is shown whole shares the room, but for a little that is left to the other tasks.
    fn add_work(&self, page: &mut String, room: usize) {
        if self.tasks.is_empty() && self.crashed.is_none() {
            *page += "No task is under way.\n";
            return;
        }
        let (whole, brief): (Vec<&ActiveTask>, Vec<&ActiveTask>) =
            self.tasks.iter().partition(|task| task.briefing.is_some());
        let left = room.saturating_sub(page.len());
        let for_brief = brief.iter().map(|task| task.text(0).len()).sum::<usize>().min(left / 6);
        let mut cut: Vec<TaskId> = Vec::new();
        match fitted(left - for_brief, |size| self.whole_parts(&whole, size)) {
            Some(parts) => *page += &parts,
            None => cut.extend(self.add_what_fits(page, &whole, room)),
        }
        cut.extend(add_until_full(page, &brief, room));
        cut.extend(&self.omitted);
        if !cut.is_empty() {
            *page += &self.cut_notice(&cut);
        }
    }

    fn whole_parts(&self, tasks: &[&ActiveTask], size: usize) -> String {
        let mut parts = Vec::from_iter(tasks.iter().map(|task| task.text(size)));
        match &self.crashed {
            Some(crashed) if matches!(crashed.beside, Some(Beside::After(_))) => {
                parts.push(crashed.text(size / 2))
            }
            Some(crashed) => parts.insert(0, crashed.text(size)),
            None => {}
        }
        parts.concat()
    }

    /// For when not all of that fits, even at its smallest. Returns the tasks that do not.
    fn add_what_fits(&self, page: &mut String, tasks: &[&ActiveTask], room: usize) -> Vec<TaskId> {
        let of_crash = self.crashed.as_ref().map(|crashed| crashed.text(SMALLEST_CRASH_SIZE));
        *page += &of_crash.filter(|section| page.len() + section.len() <= room).unwrap_or_default();
        add_until_full(page, tasks, room)
    }

    fn cut_notice(&self, cut: &[TaskId]) -> String {
        let count = text::count(cut.len(), "more task");
        let summaries = cut.iter().take(5).map(|id| self.reach.source(&format!("tasks/{id}/summary")));
        let summaries = text::join(summaries, ", ");
        let roster = self.reach.source("roster");
        format!("\n{count} under way did not fit: {summaries}; all are in {roster}.\n")
    }

    fn add_memory(&self, page: &mut String, room: usize) {
        if self.memory.trim().is_empty() {
            return;
        }
        *page += match self.reach {
            Reach::Files => "\n## Memory (files in memory/)\n",
            Reach::Commands => "\n## Memory (read one with `crumbfs cat memory/FILE`)\n",
        };
        let left = room.saturating_sub(page.len());
        *page += &last_lines(&self.memory, left, &self.reach.source("memory/MEMORY.md"));
    }

    fn footer(&self) -> String {
        if let Some(id) = self.run_task {
            return format!("\n## Protocol\n{}", protocol::in_run(self.reach, id));
        }
        let mut footer = format!("\n## Roster\n{}\n", self.roster);
        if !self.ready_lines.is_empty() {
            footer += "Ready next:\n";
        }
        for line in &self.ready_lines {
            footer += &format!("- {line}\n");
        }
        if !self.not_ready.is_empty() {
            footer += "Nothing is ready:\n";
        }
        for line in &self.not_ready {
            footer += &format!("- {}\n", text::shorten(line, 300));
        }
        footer + "\n## Protocol\n" + &protocol::brief(self.reach, self.needs_review)
    }
}

/// Adds each task at its smallest. Returns those that do not fit.
fn add_until_full(page: &mut String, tasks: &[&ActiveTask], room: usize) -> Vec<TaskId> {
    let mut cut = Vec::new();
    for task in tasks {
        let section = task.text(0);
        if cut.is_empty() && page.len() + section.len() <= room {
            *page += &section;
        } else {
            cut.push(task.stored.id());
        }
    }
    cut
}

impl fmt::Display for Resume {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text(BYTES))
    }
}
