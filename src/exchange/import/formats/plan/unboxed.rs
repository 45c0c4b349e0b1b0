//! Which of a plan's lines are tasks although they have no box.

use std::collections::HashSet;
use std::path::Path;

use super::lines::{Line, LineKind, after_bullet, status_of_heading};
use super::markers;
use crate::model::text;

#[derive(Default)]
pub struct Unboxed {
    /// The numbers of the lines that begin with an id such as `T001`, as in spec-kit's early plans. Where there are
    /// boxes, only headings count.
    pub numbered: HashSet<usize>,
    /// Whether each plain bullet that is under no other is a task.
    pub has_bullets: bool,
}

impl Unboxed {
    /// `lines` are those outside code and comments.
    pub fn of(lines: &[&Line], path: &Path) -> Self {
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
            let is_mention = |id: &String| {
                id.contains("-T") || ["→ T", "-> T"].iter().any(|arrow| written.contains(arrow))
            };
            let id =
                markers::id_of(written).filter(|id| markers::has_task_number(written) && !is_mention(id));
            numbered.extend(id.is_some_and(|id| seen.insert(id)).then_some(line.number));
        }
        if numbered.len() < 2 {
            numbered.clear();
        }
        Self { has_bullets: !has_boxes && numbered.is_empty() && is_list(lines, path), numbered }
    }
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
