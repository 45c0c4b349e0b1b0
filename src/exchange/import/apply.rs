//! Turning another tracker's issues into tasks.
//!
//! Each task keeps a fingerprint of every part that was imported. A later import touches only the parts that
//! changed at the source, so what was done here in the meantime stays.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::issue::{Batch, Issue};
use super::json::Object;
use super::report::Report;
use crate::exchange::source::{ImportState, import_state, source_of};
use crate::model::change::{Commit, Edit, Scope};
use crate::model::field::Field;
use crate::model::front_matter::scalar;
use crate::model::id::{TaskRef, is_alias_char};
use crate::model::record::{DEFINITION, IMPORTED, TaskRecord};
use crate::model::state::{State, Status};
use crate::model::{Result, TaskId, graph, limits, text};
use crate::ops::{Force, Mode, archive, memory, numbers, status, task};
use crate::store::{Stage, Tx};

fn fingerprint(content: &str) -> String {
    format!("{:x}", text::fingerprint(content.bytes()))
}

struct Importer<'b> {
    format: &'b str,
    /// By source, in lower case: this batch's tasks, and those of earlier imports.
    tasks: HashMap<String, TaskId>,
    report: Report,
}

pub fn apply(tx: &mut Tx, batch: &Batch, step: &dyn Fn()) -> Result<Report> {
    let report = Report {
        format: batch.format,
        skipped: batch.deleted.len(),
        warnings: batch.warnings.clone(),
        ..Report::default()
    };
    let mut importer = Importer { format: batch.format, tasks: HashMap::new(), report };
    for id in tx.ids(&Stage::ALL)? {
        importer.tasks.extend(source_of(&tx.record(id)?).map(|source| (source.to_lowercase(), id)));
    }
    // Every issue gets its number first, so that a link may point forward.
    let (mut seen, mut placed) = (HashSet::new(), Vec::new());
    for issue in &batch.issues {
        let mut name = issue.id.clone();
        for copy in 2.. {
            if seen.insert(name.to_lowercase()) {
                break;
            }
            name = format!("{}-copy{copy}", issue.id);
        }
        if name != issue.id {
            importer.warn(issue, format_args!("the id is used twice; this one is {name}"));
        }
        placed.push((importer.find_or_create(tx, issue, &name)?, name));
    }
    for (issue, (id, name)) in batch.issues.iter().zip(&placed) {
        importer.fill(tx, *id, name, issue).map_err(|error| error.at(&issue.id))?;
        step();
    }
    for name in batch.deleted.iter().filter(|name| !seen.contains(&name.to_lowercase())) {
        importer.cancel_deleted(tx, name)?;
    }
    let outstanding = tx.outstanding_tasks()?;
    for members in graph::loops(&outstanding, placed.iter().map(|(id, _)| *id))? {
        importer
            .report
            .warnings
            .push(format!("tasks wait on each other: {}", graph::describe_loop(&members)));
    }
    for (key, value) in &batch.memories {
        let file = format!("{}.md", text::slug(key, 100));
        if tx.value(&Scope::Memory.address(&file))?.as_deref() != Some(value.as_bytes()) {
            memory::save(tx, &file, value.as_bytes(), Mode::Replace)?;
        }
        importer.report.memories += 1;
    }
    tx.set_summary(
        Commit::IMPORT_VERB,
        format!(
            "{} from {}",
            text::count(importer.report.created + importer.report.updated, "task"),
            batch.format
        ),
    );
    Ok(importer.report)
}

impl Importer<'_> {
    fn warn(&mut self, issue: &Issue, warning: std::fmt::Arguments) {
        self.report.warnings.push(format!("{}: {warning}", issue.id));
    }

    fn key(&self, name: &str) -> String {
        format!("{}:{name}", self.format).to_lowercase()
    }

    fn find_or_create(&mut self, tx: &mut Tx, issue: &Issue, name: &str) -> Result<TaskId> {
        if let Some(id) = self.tasks.get(&self.key(name)) {
            return Ok(*id);
        }
        let tidy: String =
            text::shorten(name, 200).chars().map(|c| if is_alias_char(c) { c } else { '-' }).collect();
        let mut alias =
            if matches!(TaskRef::parse(&tidy), Ok(TaskRef::Alias(_))) { tidy } else { format!("id-{tidy}") };
        while tx.aliased(&alias)?.iter().any(|task| !task.state.archived) {
            alias.push('+');
        }
        if alias != name {
            self.warn(issue, format_args!("its alias is {alias}"));
        }
        let id = numbers::next(tx)?;
        tx.apply_record(&TaskRecord::empty(id), &task::fresh(id, Some(alias))?)?;
        self.tasks.insert(self.key(name), id);
        Ok(id)
    }

    /// Cancels and archives, once, a task that was imported earlier and has since been deleted at its source.
    fn cancel_deleted(&mut self, tx: &mut Tx, name: &str) -> Result<()> {
        let Some(&id) = self.tasks.get(&self.key(name)) else { return Ok(()) };
        let before = tx.record(id)?;
        let mut known = import_state(&before).unwrap_or_default();
        if known.parts.remove("status").is_none() || before.state().archived {
            return Ok(());
        }
        let mut after = before.clone();
        after.set(IMPORTED, serde_json::to_string(&known).ok());
        tx.apply_record(&before, &after)?;
        status::set(tx, id, Status::Cancelled, Some("deleted at its source".to_owned()), Force::Yes)?;
        self.report.updated += 1;
        archive::remove(tx, id, Force::Yes)
    }

    /// The canonical items of each field. A value that cannot be used is added to `rest`.
    fn fields(
        &mut self,
        tx: &Tx,
        id: TaskId,
        issue: &Issue,
        rest: &mut Object,
    ) -> BTreeMap<Field, Vec<String>> {
        let mut fields: BTreeMap<Field, Vec<String>> =
            Field::all().map(|field| (field, Vec::new())).collect();
        let mut keep = |field: Field, written: &str| {
            if let Value::Array(kept) =
                rest.entry(format!("original-{}", field.name())).or_insert(Value::Array(Vec::new()))
            {
                kept.push(written.into());
            }
        };
        for (field, written) in &issue.values {
            let is_word = matches!(field, Field::Labels | Field::Type);
            let tidy = if is_word {
                text::join(written.split([' ', ',']).filter(|word| !word.is_empty()), "-")
            } else {
                written.clone()
            };
            match field.parse_absolute(&tidy, tx.zone()) {
                Ok(items) if is_word && items != [written.as_str()] => {
                    keep(*field, written);
                    fields.entry(*field).or_default().extend(items);
                }
                Ok(items) => fields.entry(*field).or_default().extend(items),
                Err(error) => {
                    // An added field's value is in `rest` already.
                    if !field.is_added() {
                        keep(*field, written);
                    }
                    self.warn(issue, format_args!("{}; it is kept in task.md", error.cause));
                }
            }
        }
        for (field, name) in &issue.links {
            let linked = fields.entry(*field).or_default();
            let why = match self.tasks.get(&self.key(name.trim())) {
                None => "is not there",
                Some(target) if *target == id => "is the issue itself",
                Some(target)
                    if *field == Field::Parent && linked.iter().any(|first| *first != target.to_string()) =>
                {
                    "is a second parent"
                }
                Some(target) => {
                    linked.push(target.to_string());
                    self.report.links += 1;
                    continue;
                }
            };
            keep(*field, name);
            self.report.links_kept_as_text += 1;
            self.warn(issue, format_args!("{name}, in {}, {why}; it is kept in task.md", field.name()));
        }
        fields
    }

    fn fill(&mut self, tx: &mut Tx, id: TaskId, name: &str, issue: &Issue) -> Result<()> {
        let before = tx.record(id)?;
        let known = import_state(&before);
        let is_new = known.is_none();
        let mut known = known.unwrap_or_else(|| ImportState {
            source: format!("{}:{name}", self.format),
            ..ImportState::default()
        });
        let mut has_changed = |part: &str, content: &str| {
            let earlier = known.parts.remove(part);
            known.parts.extend((!content.is_empty()).then(|| (part.to_owned(), fingerprint(content))));
            earlier.as_ref() != known.parts.get(part)
        };
        let (mut after, mut rest) = (before.clone(), issue.rest.clone());
        for (field, items) in self.fields(tx, id, issue, &mut rest) {
            if has_changed(field.name(), &items.join(" ")) {
                after.set_field(field, &items);
            }
        }
        let source = definition(issue, &rest);
        if has_changed(DEFINITION, &source) {
            after.set_definition(source);
        }
        let state = State {
            archived: issue.status.is_closed(),
            ..before.state().with_status(issue.status, issue.reason.clone())
        };
        if has_changed("status", &state.status_line()) && state != before.state() {
            after.set_state(&state);
            for key in tx.keys_of(id)?.into_iter().filter(|_| state.archived) {
                tx.apply(&Scope::Context.address(key), Edit::Delete)?;
            }
        }
        let fresh: Vec<&String> = issue
            .notes
            .iter()
            .chain(&issue.comments)
            .filter(|note| !known.notes.contains(&fingerprint(note)))
            .collect();
        if !fresh.is_empty() {
            known.notes.extend(fresh.iter().map(|note| fingerprint(note)));
            tx.apply(
                &task::notes(id),
                Edit::Append(fresh.iter().map(|note| text::ended(note)).collect::<String>().into_bytes()),
            )?;
        }
        after.set(IMPORTED, serde_json::to_string(&known).ok());
        self.report.comments += issue.comments.len();
        *match (is_new, after == before) {
            (true, _) => &mut self.report.created,
            (false, false) => &mut self.report.updated,
            (false, true) => &mut self.report.unchanged,
        } += 1;
        tx.apply_record(&before, &after)
    }
}

/// The text of `task.md`. The fields are left out, because they are added when `task.md` is generated.
fn definition(issue: &Issue, rest: &Object) -> String {
    let is_empty =
        |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
    let mut kept: Vec<String> = rest
        .iter()
        .filter(|(_, value)| !is_empty(value))
        .map(|(key, value)| format!("  {}: {value}\n", scalar(key)))
        .collect();
    kept.sort();
    let kept = if kept.is_empty() { String::new() } else { format!("{IMPORTED}:\n{}", kept.concat()) };
    let title = text::shorten(issue.title.trim(), 4000);
    let overflow = if title == issue.title.trim() { String::new() } else { format!("{}\n\n", issue.title) };
    let (title, body) = (scalar(&title), format!("{overflow}{}", issue.body).replace('\0', "\u{fffd}"));
    match kept.len() < limits::FRONT_MATTER_BYTES / 2 {
        true => format!("---\ntitle: {title}\n{kept}---\n{body}"),
        false => format!("---\ntitle: {title}\n---\n{}\n```yaml\n{kept}```\n", text::ended(&body)),
    }
}
