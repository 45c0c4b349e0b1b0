//! The store as a backlog that a teammate can read in a pull request: a checklist, then each task's details.
//!
//! It leaves out what changes by the minute, such as leases and breadcrumbs, so that its differences are few.

use std::io::Write;

use jiff::tz::TimeZone;

use super::escape::{inline, quote};
use crate::model::graph::TaskSet;
use crate::model::graph::standing::DisplayStatus;
use crate::model::history::change::Scope;
use crate::model::proof::criteria::{self, Count};
use crate::model::proof::verify;
use crate::model::task::definition;
use crate::model::task::field::Field;
use crate::model::task::front_matter::Document;
use crate::model::task::record::DEFINITION;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Error, Result, TaskId, memory, text};
use crate::store::{Reader, Stage};
use crate::view::task::notes::Notes;
use crate::view::task::roster::RosterHeader;
use crate::view::task::task_line::{TaskLine, TaskLines};

/// Deeper tasks are indented no further.
const MAX_DEPTH: usize = 8;

pub fn markdown(reader: &Reader, out: &mut dyn Write) -> Result<()> {
    let mut put =
        |page: String| out.write_all(page.as_bytes()).map_err(|error| Error::io("write the export", &error));
    let all = TaskLines::of_set(reader, TaskSet::new(reader.tasks(&Stage::ALL)?))?;
    let (closed, outstanding): (Vec<_>, Vec<_>) = all.0.into_iter().partition(|task| task.status.is_closed());
    put(format!(
        "# Backlog\n\n{}\n",
        RosterHeader::count(outstanding.iter().map(|task| task.display_status), reader.counts()?.done)
    ))?;
    let mut listed = Vec::new();
    for (title, tasks) in
        [("Outstanding", outstanding), ("Closed", closed)].into_iter().filter(|(_, tasks)| !tasks.is_empty())
    {
        put(format!("\n## {title}\n\n"))?;
        for (depth, task) in TaskLines(tasks).nested() {
            put(format!("{}{}\n", "  ".repeat(depth.min(MAX_DEPTH)), checklist_item(&task)))?;
            listed.push(task);
        }
    }
    // By number, a task's details stay in their place whatever happens to it.
    listed.sort_by_key(|task| task.id);
    put(if listed.is_empty() { String::new() } else { "\n## Details\n".to_owned() })?;
    listed.iter().try_for_each(|task| put(details(reader, task)?))?;
    let mut files = reader.names(Scope::Memory, "")?;
    files.retain(|file| memory::is_indexed(file));
    put(if files.is_empty() { String::new() } else { "\n## Memory\n".to_owned() })?;
    files.iter().try_for_each(|file| {
        let source = reader.text(&Scope::Memory.address(file))?.unwrap_or_default();
        put(format!("\n### {}\n{}", inline(file), quote(Document::parse(&source).body)))
    })
}

/// It leads to the heading `Task 42`.
fn link(id: &TaskId) -> String {
    format!("[#{id}](#task-{id})")
}

fn checklist_item(task: &TaskLine) -> String {
    let (mark, title) = match task.status {
        Status::Done => ('x', inline(&task.title)),
        Status::Cancelled => ('x', format!("~~{}~~", inline(&task.title))),
        _ => (' ', inline(&task.title)),
    };
    let status = match task.display_status {
        DisplayStatus::Open | DisplayStatus::Done => None,
        other => {
            Some(task.awaits.map_or(other.name().replace('-', " "), |awaits| awaits.phrase().to_owned()))
        }
    };
    let needs =
        (!task.needs.is_empty() && !task.status.is_closed()).then(|| format!("needs {}", links(&task.needs)));
    let remarks = text::join([status, task.owner.as_deref().map(inline), needs].into_iter().flatten(), " · ");
    format!("- [{mark}] {} {title}{}{remarks}", link(&task.id), if remarks.is_empty() { "" } else { " — " })
}

fn links(ids: &[TaskId]) -> String {
    text::join(ids.iter().map(link), ", ")
}

fn details(reader: &Reader, task: &TaskLine) -> Result<String> {
    let record = reader.record(task.id)?;
    let source = record.get(DEFINITION).unwrap_or_default();
    let status =
        text::join([task.status.name().replace('_', " ")].into_iter().chain(task.reason.clone()), ": ");
    let plain = [
        ("Status", Some(status)),
        ("Alias", task.alias.clone()),
        ("Priority", Some(task.priority.to_string())),
        ("Type", task.kind.clone()),
        ("Labels", Some(task.labels.join(", "))),
        ("Estimate", task.estimate_minutes.map(|minutes| Span::minutes(minutes).to_string())),
        ("Deferred until", task.defer_until.map(|until| until.to_string())),
        ("Due", record.field(Field::Due).pop()),
        ("Criteria", Count::of(&criteria::parse(source)).map(|count| count.to_string())),
        ("Verify", verify::command(source)),
    ];
    let linked = [
        ("Parent", task.parent.as_slice()),
        ("Needs", &task.needs),
        ("Discovered from", &task.discovered_from),
        ("Related", &task.related),
    ];
    let plain = plain.into_iter().map(|(label, value)| (label, inline(&value.unwrap_or_default())));
    let facts =
        plain.chain(linked.map(|(label, ids)| (label, links(ids)))).filter(|(_, value)| !value.is_empty());
    let mut page = format!("\n### Task {}\n\n**{}**\n\n", task.id, inline(&task.title));
    page.extend(facts.map(|(label, value)| format!("- {label}: {value}\n")));
    page.push_str(&quote(definition::description(source)));
    for note in Notes::load(reader, task.id)?.notes {
        let when = note.at.format("%Y-%m-%d %H:%M UTC", &TimeZone::UTC);
        page.push_str(&format!(
            "\nNote by {}, {when}:\n{}",
            inline(&note.author),
            quote(note.unsigned_text())
        ));
    }
    Ok(page)
}
