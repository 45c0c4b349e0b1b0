//! The resume as text, and how its parts share the room.

use std::fmt;

use super::layout::last_lines;
use super::task::ActiveTask;
use super::{BYTES, Resume};
use crate::model::{TaskId, text};
use crate::view::protocol;
use crate::view::reach::Reach;

/// Set aside for the line that names the tasks which did not fit.
const CUT_NOTICE_BYTES: usize = 300;
const MEMORY_HEADING_BYTES: usize = 100;
const SMALLEST_TASK_SIZE: usize = 200;

impl Resume {
    /// At most `limit` bytes. Whatever is cut is named by its path.
    pub fn text(&self, limit: usize) -> String {
        let footer = self.footer();
        let room = limit.saturating_sub(footer.len() + CUT_NOTICE_BYTES);
        let for_memory = self.memory.len().min(room / 4) + MEMORY_HEADING_BYTES;

        let mut page = self.header();
        self.add_crash(&mut page, room);
        self.add_tasks(&mut page, room.saturating_sub(for_memory));
        self.add_memory(&mut page, room);
        page + &footer
    }

    fn header(&self) -> String {
        let mut header = String::from("# Resume\n");
        if let Some(name) = &self.session {
            header += &format!("You are session {name}. Claim under that name.\n");
        }
        for line in &self.remote {
            header += &format!("{}\n", text::one_line(line));
        }
        header += &self.unmounted.text(self.reach);
        if let Some(closed) = &self.closed {
            header += &closed.text(600);
        }
        header
    }

    fn add_crash(&self, page: &mut String, room: usize) {
        let Some(crashed) = &self.crashed else { return };
        let left = room.saturating_sub(page.len());
        let share = if self.tasks.is_empty() { left } else { left / 2 };
        for size in [share / 2, 600] {
            let section = crashed.text(size);
            if section.len() <= share {
                *page += &section;
                return;
            }
        }
    }

    fn add_tasks(&self, page: &mut String, room: usize) {
        if self.tasks.is_empty() && self.crashed.is_none() {
            *page += "No task is under way.\n";
            return;
        }
        let mut shown = 0;
        for task in &self.tasks {
            let left = room.saturating_sub(page.len());
            let is_last = shown + 1 == self.tasks.len();
            let share = if is_last { left } else { left / 2 };
            let Some(section) = fitted(task, share, left) else { break };
            *page += &section;
            shown += 1;
        }
        let mut cut: Vec<TaskId> = self.tasks[shown..].iter().map(|task| task.stored.id()).collect();
        cut.extend(&self.omitted);
        if !cut.is_empty() {
            *page += &self.cut_notice(&cut);
        }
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
        footer + "\n## Protocol\n" + &protocol::brief(self.reach)
    }
}

/// A task's section in about `share` bytes, or a shorter one if that takes more than is `left`.
fn fitted(task: &ActiveTask, share: usize, left: usize) -> Option<String> {
    for size in [share, share / 3, SMALLEST_TASK_SIZE] {
        let section = task.text(size.max(SMALLEST_TASK_SIZE));
        if section.len() <= left {
            return Some(section);
        }
    }
    None
}

impl fmt::Display for Resume {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text(BYTES))
    }
}
