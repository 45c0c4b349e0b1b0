//! Which of a plan's lines are tasks although they have no box.

use std::collections::HashSet;
use std::path::Path;

use super::kind::{PlanKind, is_inside};
use super::lines::{Line, LineKind, after_bullet, label_of, status_of_heading};
use super::markers;
use super::node::OutlineNode;
use super::purpose::Purpose;
use super::stage::PlanStage;
use crate::model::text;

/// The words of a heading whose bullets are not work, such as "Key decisions" or "Errors encountered".
const PROSE_WORDS: &str = "and assumptions background constraints context current decision decisions design encountered errors \
    findings goal goals key learnings legend log made non note notes objective of open out overview questions references resources \
    risks scope summary technical";

#[derive(Default)]
pub struct Unboxed {
    /// See [`numbered`].
    pub numbered: HashSet<usize>,
    /// Whether the file is a list of work, and not a text that has some lists.
    is_list: bool,
    /// Whether a heading can be a task by its [stage](PlanStage) or its status.
    pub has_headings: bool,
    pub has_boxes: bool,
    /// Whether two headings are stages. Only bullets inside those are then work.
    has_stages: bool,
}

/// The numbers of the lines that begin with an id such as `T001`, as in spec-kit's early plans. Where there are boxes, only
/// headings count. `lines` are those outside code and comments.
pub fn numbered(lines: &[&Line]) -> HashSet<usize> {
    let has_boxes = lines.iter().any(|line| line.checkbox().is_some());
    let mut seen: HashSet<String> =
        lines.iter().filter_map(|line| markers::id_of(line.checkbox()?.1)).collect();
    let mut numbered = HashSet::new();
    for line in lines.iter().filter(|line| line.is_heading() || !has_boxes) {
        let written = if line.is_heading() {
            line.heading_text()
        } else {
            after_bullet(line.text).unwrap_or(line.text)
        };
        // `T001 → T002` and `T001-T005` only speak of tasks.
        let is_mention =
            |id: &String| id.contains("-T") || ["→ T", "-> T"].iter().any(|arrow| written.contains(arrow));
        let id = markers::id_of(written).filter(|id| markers::has_task_number(written) && !is_mention(id));
        numbered.extend(id.is_some_and(|id| seen.insert(id)).then_some(line.number));
    }
    if numbered.len() < 2 {
        numbered.clear();
    }
    numbered
}

impl Unboxed {
    pub fn of(lines: &[&Line], numbered: HashSet<usize>, kind: PlanKind, path: &Path) -> Self {
        let has_boxes = lines.iter().any(|line| line.checkbox().is_some());
        let stages = lines.iter().filter(|line| line.is_heading() && PlanStage::of(line.text).is_some());
        // Claude Code's own plans are each for one session.
        let is_one_task = !has_boxes && is_inside(path, ".claude");
        Self {
            is_list: (kind.is_free() || !has_boxes) && numbered.is_empty() && is_list(lines, path),
            has_headings: kind == PlanKind::Other && !is_one_task,
            has_stages: stages.count() > 1,
            has_boxes,
            numbered,
        }
    }

    /// For a plain bullet that is under no other. `headings` are those above it. It is a task unless the plan has boxes.
    pub fn is_listed_work(&self, bullet: &str, headings: &[&OutlineNode]) -> bool {
        let stage = headings.iter().rev().find_map(|heading| heading.stage.as_ref());
        let is_in_work = match stage {
            Some(stage) => !stage.is_smallest(),
            None => {
                !self.has_stages
                    || headings.last().is_some_and(|last| status_of_heading(&last.text).is_some())
            }
        };
        self.is_list
            && is_in_work
            && !is_remark(bullet)
            && !headings.iter().any(|heading| is_prose_heading(&heading.text))
    }
}

fn is_prose_heading(heading: &str) -> bool {
    let words =
        Vec::from_iter(heading.split([' ', '-', '/']).map(text::normalize).filter(|word| !word.is_empty()));
    let is_prose = |word: &String| PROSE_WORDS.split(' ').any(|known| known == word);
    let is_topic =
        ["design", "errors", "log", "open", "current", "technical"].contains(&words.concat().as_str());
    !words.is_empty() && words.iter().all(is_prose) && !is_topic || !Purpose::of(heading).is_work()
}

/// Whether a bullet says something about its section, such as `Status: complete` or `None yet`.
pub fn is_remark(bullet: &str) -> bool {
    const KEYS: [&str; 12] = [
        "status",
        "goal",
        "note",
        "notes",
        "owner",
        "files",
        "dependson",
        "dependencies",
        "blockedby",
        "started",
        "completed",
        "estimate",
    ];
    let is_nothing =
        ["none", "noneyet", "nothing", "nothingyet", "na", "tbd"].contains(&text::normalize(bullet).as_str());
    is_nothing || label_of(bullet).is_some_and(|(key, _)| KEYS.contains(&key.as_str()))
}

fn is_list(lines: &[&Line], path: &Path) -> bool {
    let name = text::normalize(&path.file_stem().unwrap_or_default().to_string_lossy());
    let is_status = |line: &&Line| line.is_heading() && status_of_heading(line.heading_text()).is_some();
    let is_prose = |line: &&Line| {
        line.kind == LineKind::Text
            && !line.text.is_empty()
            && line.indent == 0
            && after_bullet(line.text).is_none()
    };
    let is_claude_plan = path.parent().is_some_and(|parent| parent.ends_with("plans"));
    !is_claude_plan
        && (["todo", "task", "backlog"].iter().any(|word| name.contains(word))
            || lines.iter().any(is_status)
            || !lines.iter().any(is_prose))
}
