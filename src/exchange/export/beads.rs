//! The store as Beads' `issues.jsonl`.

use std::io::Write;

use serde_json::{Value, json};

use crate::exchange::records::write_line;
use crate::exchange::source::source_of;
use crate::model::change::Scope;
use crate::model::field::Field;
use crate::model::record::{DEFINITION, STATE, UID};
use crate::model::state::Status;
use crate::model::time::Time;
use crate::model::{Error, Result, TaskId, definition, memory, name};
use crate::ops::task;
use crate::store::{Reader, Stage};

/// Keys become comments, since Beads has no other place for them.
pub fn beads(reader: &Reader, out: &mut dyn Write) -> Result<()> {
    let foreign_id = |id: TaskId| -> Result<String> {
        let imported =
            source_of(&reader.record(id)?).and_then(|source| Some(source.strip_prefix("beads:")?.to_owned()));
        Ok(imported.unwrap_or_else(|| format!("crumb-{id}")))
    };
    for task in reader.tasks(&Stage::ALL)? {
        let (id, record) = (foreign_id(task.id)?, reader.record(task.id)?);
        let time_of = |name: &str| {
            Ok::<_, Error>(reader.stat(&Scope::Task(task.id).address(name))?.map(|stat| stat.at))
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
            let comment = format!(
                "{}:\n{}",
                name::split_key(&key).map_or("", |(_, key)| key),
                reader.text(&Scope::Context.address(&key))?.unwrap_or_default()
            );
            comments
                .push(json!({ "issue_id": id, "author": "crumbfs", "text": comment, "created_at": created }));
        }
        let mut issue = json!({
            "id": id,
            "title": task.display_title(),
            "description": definition::description(record.get(DEFINITION).unwrap_or_default()),
            "notes": reader.text(&task::notes(task.id))?,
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
            "due_at": record.field(Field::Due).first().and_then(|due| Time::parse(due, reader.zone()).ok()),
            "dependencies": links,
            "comments": comments,
        });
        if let Value::Object(fields) = &mut issue {
            fields.retain(|_, value| !value.is_null() && *value != json!([]));
        }
        write_line(out, &issue)?;
    }
    for file in reader.names(Scope::Memory, "")?.iter().filter(|file| memory::is_indexed(file)) {
        let value = reader.text(&Scope::Memory.address(file))?;
        write_line(out, &json!({ "_type": "memory", "key": file.trim_end_matches(".md"), "value": value }))?;
    }
    Ok(())
}
