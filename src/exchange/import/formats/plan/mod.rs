//! Markdown plans: spec-kit, Kiro, OpenSpec, `TODO.md` and any other.
//!
//! A plan's [`lines`] become an [`outline`], and that becomes [`issues`].

mod clauses;
mod closing;
mod issues;
mod kind;
mod lines;
mod markers;
mod names;
mod node;
mod order;
mod outline;
mod pattern;
mod purpose;
mod repeats;
mod stage;
mod stated;
mod status;
mod unboxed;
mod unread;

use std::path::Path;

use self::kind::PlanKind;
pub use self::lines::find_box;
use self::lines::{Line, LineKind, status_of_heading};
pub use self::order::in_order;
pub use self::stage::without_stage;
use self::unboxed::Unboxed;
use super::files::folder_name;
use crate::exchange::import::batch::{Batch, Format, Ids, Issue};
use crate::model::{Result, text};

pub const KEY: &str = "plan";

pub fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| ["md", "markdown", "mdx"].iter().any(|known| end.eq_ignore_ascii_case(known)))
}

/// `None` if it is no plan.
pub fn read(source: &str, path: &Path) -> Result<Option<Batch>> {
    let lines = lines::read(source)?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let visible =
        Vec::from_iter(lines.iter().filter(|line| !matches!(line.kind, LineKind::Code | LineKind::Hidden)));
    let has_boxes = visible.iter().any(|line| line.checkbox().is_some());
    if !has_boxes && !is_markdown(path) && text::normalize(&stem) != "todo" {
        return Ok(None);
    }
    let numbered = unboxed::numbered(&visible);
    let kind = PlanKind::of(&visible, !numbered.is_empty(), source, path);
    let outline = outline::read(&lines, Unboxed::of(&visible, numbered, kind, path))?;
    let prefix = match stem.eq_ignore_ascii_case("tasks") {
        true => folder_name(path).trim_start_matches(|c: char| c.is_ascii_digit() || c == '-').to_owned(),
        false => stem.clone().into_owned(),
    };
    let format = Format { name: kind.name(), key: KEY, ids: Ids::Shifting };
    let mut batch = Batch { format, prefix, ..Batch::default() };
    // Such a plan's boxes are only its checks.
    let has_tasks_in_tags = visible.iter().any(|line| line.opens_task_tag());
    if outline.nodes.is_empty() || has_tasks_in_tags {
        batch.issues.extend(whole_plan(&lines, &stem));
        batch.warnings = unread::work(&visible, true);
    } else {
        batch.warnings = outline.warnings;
        batch.unread_bullets = outline.unread_bullets;
        batch.issues = issues::of(outline.nodes, &lines, kind, &mut batch.warnings)?;
        name_the_top(&mut batch);
    }
    Ok(Some(batch))
}

/// Every Kiro plan calls itself "Implementation Plan".
fn name_the_top(batch: &mut Batch) {
    const GENERIC: [&str; 4] = ["tasks", "plan", "implementationplan", "implementationtasks"];
    let is_parent = batch.issues.iter().any(|issue| issue.parent() == Some(0));
    if let Some(top) = batch.issues.first_mut().filter(|_| is_parent)
        && GENERIC.contains(&text::normalize(&top.title).as_str())
        && !["", "plan"].contains(&text::normalize(&batch.prefix).as_str())
    {
        top.title = format!("{}: {}", top.title, batch.prefix);
    }
}

/// A plan with no items is one task, unless it is only the headings of a list that has been emptied.
fn whole_plan(lines: &[Line], file_name: &str) -> Option<Issue> {
    let is_status = |line: &Line| line.kind == LineKind::Underline || status_of_heading(line.text).is_some();
    let heading = lines.iter().find(|line| line.is_heading());
    let rest = lines.iter().filter(|line| heading.is_none_or(|heading| heading.number != line.number));
    let body = String::from_iter(rest.map(|line| outline::dedented(line, 0)));
    let title = heading.map_or(file_name, Line::heading_text).to_owned();
    let has_text = lines.iter().any(|line| !line.text.is_empty() && !is_status(line));
    has_text.then(|| Issue {
        title,
        body: text::ended(body.trim_matches('\n')),
        line: Some(1),
        ..Issue::default()
    })
}
