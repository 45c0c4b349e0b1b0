//! Writing a store out: whole, for people, or for Beads.

use std::io::Write;

use serde_json::{Value, json};

use super::records::{self, write_line};
use crate::model::change::{Address, Scope};
use crate::model::field::Field;
use crate::model::front_matter::Document;
use crate::model::record::{DEFINITION, STATE, TaskFile, UID};
use crate::model::state::Status;
use crate::model::{Error, Result, TaskId, memory, name, text};
use crate::ops::task;
use crate::store::{Reader, Stage};
use crate::view::roster::Roster;
use crate::view::task_line::TaskLine;

/// The whole log, which `import` turns back into the same tree.
pub fn log(reader: &Reader, out: &mut dyn Write) -> Result<()> {
    records::write(reader, out, None, reader.commits_in(0, i64::MAX)).map(drop)
}

fn text_of(reader: &Reader, address: &Address) -> Result<Option<String>> {
    Ok(reader.value(address)?.map(|bytes| text::decode(&bytes).into_owned()))
}

/// Each file in a fence longer than any inside it.
pub fn markdown(reader: &Reader, out: &mut dyn Write) -> Result<()> {
    let mut put = |page: String| {
        out.write_all(text::printable(&page).as_bytes())
            .map_err(|error| Error::io("write the export", &error))
    };
    let fenced = |title: &str, content: &str| {
        let fence = "`".repeat(content.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        format!("\n### {title}\n\n{fence}\n{}{fence}\n", text::ended(content))
    };
    let stored = |title: &str, address: Address| {
        Ok::<_, Error>(text_of(reader, &address)?.map(|content| fenced(title, &content)).unwrap_or_default())
    };
    put(format!("# Tasks\n\n{}", Roster::load(reader)?).replace('<', "&lt;"))?;
    for task in reader.tasks(&Stage::ALL)? {
        let heading = format!(
            "{}\n\nStatus: {}",
            TaskLine::new(reader, reader, &task)?,
            text::one_line(&task.state.status_line())
        );
        put(format!(
            "\n## {}{}\n",
            heading.replace('<', "&lt;"),
            if task.state.archived { " (archived)" } else { "" }
        ))?;
        put(reader
            .record(task.id)?
            .file(TaskFile::Definition)
            .map(|source| fenced(DEFINITION, &source))
            .unwrap_or_default())?;
        put(stored("notes", task::notes(task.id))?)?;
    }
    for (title, scope) in [("Context", Scope::Context), ("Memory", Scope::Memory)] {
        put(format!("\n# {title}\n"))?;
        reader
            .names(scope, "")?
            .iter()
            .try_for_each(|name| put(stored(&name.replace('<', "&lt;"), scope.address(name))?))?;
    }
    Ok(())
}

/// Beads' `issues.jsonl`. Keys become comments, since Beads has no other place for them.
pub fn beads(reader: &Reader, out: &mut dyn Write) -> Result<()> {
    let foreign_id = |id: TaskId| -> Result<String> {
        let imported = super::issues::source_of(&reader.record(id)?)
            .and_then(|source| Some(source.strip_prefix("beads:")?.to_owned()));
        Ok(imported.unwrap_or_else(|| format!("crumb-{id}")))
    };
    for task in reader.tasks(&Stage::ALL)? {
        let (id, record) = (foreign_id(task.id)?, reader.record(task.id)?);
        let time_of = |address: &str| {
            Ok::<_, Error>(reader.stat(&Scope::Task(task.id).address(address))?.map(|stat| stat.at))
        };
        let (created, closed) = (time_of(UID)?, time_of(STATE)?.filter(|_| !task.is_outstanding()));
        let mut links = Vec::new();
        for (field, target) in task.links() {
            let kind = match field {
                Field::Needs => "blocks",
                Field::Parent => "parent-child",
                other => other.name(),
            };
            links.push(json!({ "issue_id": id, "depends_on_id": foreign_id(target)?, "type": kind, "created_at": created }));
        }
        let mut comments = Vec::new();
        for key in reader.keys_of(task.id)? {
            let said = format!(
                "{}:\n{}",
                name::split_key(&key).map_or("", |(_, key)| key),
                text_of(reader, &Scope::Context.address(&key))?.unwrap_or_default()
            );
            comments
                .push(json!({ "issue_id": id, "author": "crumbfs", "text": said, "created_at": created }));
        }
        let document = Document::parse(record.get(DEFINITION).unwrap_or_default());
        let body = match document.string("title") {
            Some(_) => document.body,
            None => document
                .body
                .trim_start()
                .split_once('\n')
                .map_or("", |(_, rest)| rest.trim_start_matches(['\r', '\n'])),
        };
        let mut issue = json!({
            "id": id,
            "title": task.display_title(),
            "description": body,
            "notes": text_of(reader, &task::notes(task.id))?,
            "status": match task.state.status {
                Status::Done | Status::Cancelled => "closed",
                Status::Paused => "deferred",
                other => other.name(),
            },
            "close_reason": closed.map(|_| task.state.status_line()),
            "priority": task.priority,
            "issue_type": task.kind.as_deref().unwrap_or("task"),
            "assignee": task.state.holder.as_ref().map(|holder| &holder.name),
            "estimated_minutes": task.estimate.map(|span| span.0 / 60),
            "labels": task.labels,
            "created_at": created,
            "updated_at": reader.changed_at(task.id, |_| true)?,
            "closed_at": closed,
            "defer_until": task.defer_until,
            "dependencies": links,
            "comments": comments,
        });
        if let Value::Object(fields) = &mut issue {
            fields.retain(|_, value| !value.is_null() && *value != json!([]));
        }
        write_line(out, &issue)?;
    }
    for file in reader.names(Scope::Memory, "")?.iter().filter(|file| memory::is_indexed(file)) {
        let value = text_of(reader, &Scope::Memory.address(file))?;
        write_line(out, &json!({ "_type": "memory", "key": file.trim_end_matches(".md"), "value": value }))?;
    }
    Ok(())
}
