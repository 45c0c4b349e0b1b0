//! What whoever works on a task must know. A session is told once as it claims the task, and again in `resume`.

use serde::Serialize;

use super::notes::Notes;
use super::open_proof::OpenProof;
use super::task_line::TaskLines;
use crate::model::history::change::Scope;
use crate::model::task::definition;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::DEFINITION;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;
use crate::view::code::landed;
use crate::view::layout::{excerpt, title_line};
use crate::view::reach::Reach;

/// For ancestors, and for needs.
const MAX_TASKS: usize = 8;
pub const NOTE_LINES: usize = 10;
const SMALLEST_PART: usize = 150;

#[derive(Serialize)]
pub struct Briefing {
    /// All that follows its title.
    text: String,
    /// Each with its text, the parent first.
    ancestors: Vec<RelatedTask>,
    /// The closed tasks that it or an ancestor needed, each with its last notes and the reason for its closing.
    needs: Vec<RelatedTask>,
    /// What of their code the reader's checkout lacks, and where that is.
    missing_code: Vec<String>,
    /// How this project finishes a task.
    pub to_finish: String,
    #[serde(skip)]
    id: TaskId,
    #[serde(skip)]
    more_needs: usize,
    #[serde(skip)]
    reach: Reach,
}

#[derive(Serialize)]
struct RelatedTask {
    id: TaskId,
    text: String,
    #[serde(skip)]
    heading: String,
}

impl Briefing {
    pub fn load(reader: &Reader, task: &TaskIndexRow, proof: &OpenProof, reach: Reach) -> Result<Self> {
        let above = ancestors_of(reader, task)?;
        let mut ancestors = Vec::new();
        for ancestor in &above {
            ancestors.extend(RelatedTask::new(reader, ancestor.id, description(reader, ancestor.id)?)?);
        }
        let mut needed: Vec<TaskId> = Vec::new();
        for id in [task].into_iter().chain(&above).flat_map(|task| &task.needs) {
            if !needed.contains(id) {
                needed.push(*id);
            }
        }
        let mut needs = Vec::new();
        let mut missing_code = Vec::new();
        for id in needed.iter().take(MAX_TASKS) {
            if let Some(need) = reader.task(*id)?.filter(|need| !need.is_outstanding()) {
                needs.extend(RelatedTask::new(reader, need.id, closing_notes(reader, &need)?)?);
                missing_code.extend(landed::missing_code(reader, &need)?);
            }
        }
        let mut steps = proof.last_steps(task.id);
        steps.push(if proof.is_in_run { "finish your work" } else { "commit your work" }.to_owned());
        Ok(Self {
            text: description(reader, task.id)?,
            ancestors,
            needs,
            missing_code,
            to_finish: format!("{}, then {}", steps.join(", "), proof.how_to_close(task.id, reach)),
            id: task.id,
            more_needs: needed.len().saturating_sub(MAX_TASKS),
            reach,
        })
    }

    /// All but how to finish. The task's own text gets about half of `size`.
    pub fn text(&self, size: usize) -> String {
        let source = |id: TaskId, file: &str| self.reach.source(&format!("tasks/{id}/{file}"));
        let share = (size / 2 / (self.ancestors.len() + self.needs.len()).max(1)).max(SMALLEST_PART);
        let mut page = String::new();
        if !self.text.is_empty() {
            page += "Its text:\n";
            page += &excerpt(&self.text, (size / 2).max(SMALLEST_PART), &source(self.id, "task.md"));
        }
        for ancestor in &self.ancestors {
            page += &format!("It is part of {}, which says:\n", ancestor.heading);
            page += &excerpt(&ancestor.text, share, &source(ancestor.id, "task.md"));
        }
        for need in &self.needs {
            page += &format!("It builds on {}, which closed with:\n", need.heading);
            page += &excerpt(&need.text, share, &format!("`crumbfs show {}`", need.id));
        }
        for line in &self.missing_code {
            page += &format!("{}\n", text::shorten(line, 400));
        }
        if self.more_needs > 0 {
            page += &format!("It needed {} more, in {}.\n", self.more_needs, source(self.id, "summary"));
        }
        page
    }
}

impl RelatedTask {
    /// `None` if it has nothing to say.
    fn new(reader: &Reader, id: TaskId, text: String) -> Result<Option<Self>> {
        if text.is_empty() {
            return Ok(None);
        }
        let Some(line) = TaskLines::of_ids(reader, &[id])?.0.pop() else { return Ok(None) };
        Ok(Some(Self { id, text, heading: title_line(reader, &line, 100)? }))
    }
}

/// A merge can leave parents in a loop.
fn ancestors_of(reader: &Reader, task: &TaskIndexRow) -> Result<Vec<TaskIndexRow>> {
    let mut ancestors: Vec<TaskIndexRow> = Vec::new();
    let mut next = task.parent;
    while let Some(id) = next
        && id != task.id
        && ancestors.len() < MAX_TASKS
        && ancestors.iter().all(|known| known.id != id)
        && let Some(parent) = reader.task(id)?
    {
        next = parent.parent;
        ancestors.push(parent);
    }
    Ok(ancestors)
}

pub(in crate::view) fn description(reader: &Reader, id: TaskId) -> Result<String> {
    let source = reader.text(&Scope::Task(id).address(DEFINITION))?.unwrap_or_default();
    Ok(text::trim(definition::description(&source)).to_owned())
}

fn closing_notes(reader: &Reader, need: &TaskIndexRow) -> Result<String> {
    let notes = Notes::load(reader, need.id)?.latest(NOTE_LINES);
    let mut lines = Vec::new();
    if let Some(reason) = need.state.reason.as_deref() {
        lines.push(format!("{}: {reason}", need.state.status.name()));
    }
    lines.extend(notes.lines().map(str::to_owned));
    Ok(lines.join("\n"))
}
