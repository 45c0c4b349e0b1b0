//! Bringing one task up to date with its item: a three-way merge against what the last import brought.
//!
//! What only the source changed is taken. What was changed here stays, and a disagreement is reported.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::absent;
use super::earlier::{line_fingerprints, title_fingerprint};
use crate::exchange::import::batch::{BODY, Issue};
use crate::exchange::import::fields::Fields;
use crate::exchange::source::{ImportState, SourceDetails, fingerprint, short_fingerprint};
use crate::model::history::change::{Commit, Edit, Scope};
use crate::model::merging::definition_merge;
use crate::model::proof::Proof;
use crate::model::task::definition::{self, KEPT, STATUS};
use crate::model::task::field::Field;
use crate::model::task::record::{DEFINITION, IMPORTED, TaskFile, TaskRecord};
use crate::model::task::state::{State, Status};
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::{self, proof, task};
use crate::store::{Reader, Tx};

pub struct Update<'a> {
    issue: &'a Issue,
    sources: &'a HashMap<TaskId, String>,
    before: TaskRecord,
    after: TaskRecord,
    /// As the last import left them, and as this one will.
    base: (&'a ImportState, &'a SourceDetails),
    state: ImportState,
    details: SourceDetails,
    conflicts: Vec<String>,
}

pub struct Updated {
    pub has_changed: bool,
    pub conflicts: Vec<String>,
}

impl<'a> Update<'a> {
    /// `details` are the base's, with the item's new id, origin and alias.
    pub fn new(
        record: TaskRecord,
        issue: &'a Issue,
        base: (&'a ImportState, &'a SourceDetails),
        details: SourceDetails,
        sources: &'a HashMap<TaskId, String>,
    ) -> Self {
        let (after, state) = (record.clone(), base.0.clone());
        Self { issue, sources, before: record, after, base, state, details, conflicts: Vec::new() }
    }

    pub fn apply(mut self, tx: &mut Tx, fields: Fields) -> Result<Updated> {
        let is_given = |part: &str| !self.issue.left_out.contains(&part);
        let (has_body, has_status) = (is_given(BODY), is_given(STATUS));
        let given = Vec::from_iter(fields.items.iter().filter(|(field, _)| is_given(field.name())));
        // The text comes first, while its front matter still shows the fields' values.
        if has_body || self.is_new() {
            self.merge_text(tx, &self.issue.definition(&fields.rest))?;
        } else {
            self.merge_title();
        }
        for (field, items) in given {
            self.merge_field(tx, *field, items)?;
        }
        if has_status || self.is_new() {
            self.merge_status(tx)?;
        }
        let has_changed = self.add_notes(tx)? || self.after != self.before;

        let times = self.issue.times();
        self.details.title = title_fingerprint(&self.issue.title);
        self.details.created = times.created.or(self.details.created);
        self.details.updated = times.updated.max(self.details.updated);
        // The stored state may have no details. Add them only with another change, so a repeated import logs nothing.
        if self.state.details.is_some() || self.state != *self.base.0 {
            self.state.details = Some(self.details);
        }
        self.state.save_in(&mut self.after);
        tx.apply_record(&tx.record(self.before.id)?, &self.after)?;
        Ok(Updated { has_changed, conflicts: self.conflicts })
    }

    fn is_new(&self) -> bool {
        self.before.get(IMPORTED).is_none()
    }

    fn is_as_imported(&self, part: &str, content: &str) -> bool {
        self.base.0.parts.get(part) == (!content.is_empty()).then(|| fingerprint(content)).as_ref()
    }

    /// Makes this the base of the next merge.
    fn remember(&mut self, part: &str, content: &str) {
        self.state.parts.remove(part);
        self.state.parts.extend((!content.is_empty()).then(|| (part.to_owned(), fingerprint(content))));
    }

    fn merge_text(&mut self, tx: &mut Tx, source: &str) -> Result<()> {
        if self.is_as_imported(DEFINITION, source) {
            return Ok(());
        }
        self.remember(DEFINITION, source);
        self.details.lines = line_fingerprints(source);
        if self.is_as_imported(DEFINITION, self.before.get(DEFINITION).unwrap_or_default()) {
            self.after.set_definition(source.to_owned());
            return Ok(());
        }
        let here = self.before.file(TaskFile::Definition).unwrap_or_default();
        let merged = definition_merge::merge(&rebuild(&self.base.1.lines, [source, &here]), &here, source);
        self.after.keep_original_text(TaskFile::Definition, &merged.text);
        let had_kept_entries = !definition::imported(&here).is_empty();
        let conflicts = merged.conflicts.iter().filter(|key| *key != KEPT || had_kept_entries);
        let (id, conflicts) = (self.before.id, text::join(conflicts, " and "));
        if !conflicts.is_empty() {
            let warning = Kind::Exists.because(
                format!("{conflicts} changed both here and at the source, so task.md has both versions"),
                format!("run `crumbfs edit {id}`; the source's version is marked \"saved meanwhile\""),
            );
            self.conflicts.push(warning.to_string());
            ops::task::definition::warn(tx, id, warning)?;
        }
        Ok(())
    }

    fn merge_title(&mut self) {
        let here = self.before.file(TaskFile::Definition).unwrap_or_default();
        let is_imported = |title: &str| title_fingerprint(title) == self.base.1.title;
        if !is_imported(&self.issue.title) && is_imported(&definition::title(&here).unwrap_or_default()) {
            let retitled = definition::with_title(&here, &self.issue.short_title());
            self.after.keep_original_text(TaskFile::Definition, &retitled);
        }
    }

    fn merge_field(&mut self, reader: &Reader, field: Field, theirs: &[String]) -> Result<()> {
        let (name, here) = (field.name(), self.before.field(field));
        let (mut base, mut items) = (self.base_items(reader, field, theirs)?, here.clone());
        let (their_marks, our_marks) = (self.marks(field, theirs), self.marks(field, &here));
        self.remember(name, &theirs.join(" "));
        self.details.items.remove(name);
        if !theirs.is_empty() && (field.is_list() || field.is_link()) {
            self.details.items.insert(name.to_owned(), their_marks.clone());
        }
        if field.is_list() {
            let kept: HashSet<&String> = their_marks.iter().collect();
            let stays =
                here.iter().zip(&our_marks).filter(|(_, mark)| kept.contains(mark) || !base.contains(*mark));
            let comes = theirs.iter().zip(&their_marks).filter(|(_, mark)| !base.contains(*mark));
            items = stays.chain(comes).map(|(item, _)| item.clone()).collect();
        } else {
            let base = base.drain().next();
            match (their_marks.first(), our_marks.first()) {
                (new, ours) if new == base.as_ref() || new == ours => {}
                (_, ours) if ours == base.as_ref() => items = theirs.to_vec(),
                _ => self.conflicts.push(format!(
                    "{name} is {} at the source, and stays {}, as it was set here",
                    theirs.first().map_or("empty", String::as_str),
                    here.first().map_or("empty", String::as_str),
                )),
            }
        }
        if items != here {
            self.after.set_field(field, &items);
        }
        Ok(())
    }

    /// What stands for each item in the base. A task's number can change, so a link has its task's source.
    fn marks(&self, field: Field, items: &[String]) -> Vec<String> {
        let source =
            |item: &str| self.sources.get(&TaskId::from_canonical(item).filter(|_| field.is_link())?);
        items.iter().map(|item| short_fingerprint(source(item).unwrap_or(item))).collect()
    }

    /// The [marks](Self::marks) of the items that the last import brought.
    fn base_items(&self, reader: &Reader, field: Field, theirs: &[String]) -> Result<HashSet<String>> {
        let Some(whole) = self.base.0.parts.get(field.name()) else { return Ok(HashSet::new()) };
        if let Some(items) = self.base.1.items.get(field.name()) {
            return Ok(items.iter().cloned().collect());
        }
        // Otherwise there is only a fingerprint of the whole value.
        let here = self.before.field(field);
        if let Some(same) = [theirs, &here].iter().find(|items| fingerprint(&items.join(" ")) == *whole) {
            return Ok(self.marks(field, same).into_iter().collect());
        }
        if !field.is_list() {
            return Ok(HashSet::from([whole.clone()]));
        }
        let mut imported = Vec::new();
        for item in here.iter().chain(theirs) {
            let address = Scope::Task(self.before.id).address(format!("{}/{item}", field.name()));
            if let Some(first) = reader.logged_edits(&address)?.first()
                && reader.commit_of(first.seq)?.verb == Commit::IMPORT_VERB
            {
                imported.push(item.clone());
            }
        }
        Ok(self.marks(field, &imported).into_iter().collect())
    }

    fn merge_status(&mut self, tx: &mut Tx) -> Result<()> {
        let (id, here) = (self.before.id, self.before.state());
        let has_expired =
            !self.issue.status.is_closed() && self.issue.expires.is_some_and(|end| end <= tx.now);
        let (status, reason) = match has_expired {
            true => (Status::Cancelled, Some("expired".to_owned())),
            false => (self.issue.status, self.issue.reason.clone()),
        };
        let theirs = State { archived: status.is_closed(), ..here.with_status(status, reason) };
        if self.is_as_imported(STATUS, &theirs.status_line()) {
            return Ok(());
        }
        let is_back = absent::was_dropped(&here);
        let is_untouched =
            self.is_new() || here.holder.is_none() && self.is_as_imported(STATUS, &here.status_line());
        // An older file looks just like a newer one that reopens a task, unless it has dates.
        let is_later = self.issue.age(self.base.1.updated) == Some(Ordering::Greater);
        let reopens = here.status.is_closed() && !status.is_closed();
        let mut keep =
            |why: &str| self.conflicts.push(format!("it is {} at the source, but {why}", status.name()));
        if is_back || is_untouched && (!reopens || is_later) {
            if !self.set_state(tx, &theirs)? {
                return Ok(());
            }
        } else if here.status == status {
            // Both sides did the same.
        } else if reopens {
            let command = reopen_command(&here, id);
            keep(&format!("stays {} here; to take it up again, run {command}", here.status.name()));
            if is_untouched {
                return Ok(());
            }
        } else if let Some(holder) = here.holder.as_ref().filter(|_| status.is_closed()) {
            keep(&format!(
                "{} holds it, so it stays {} until that claim ends",
                holder.name,
                here.status.name()
            ));
            return Ok(());
        } else if status.is_closed() && !here.status.is_closed() {
            if !self.set_state(tx, &theirs)? {
                return Ok(());
            }
        } else {
            keep(&format!("stays {}, as it was set here", here.status.name()));
        }
        self.remember(STATUS, &theirs.status_line());
        Ok(())
    }

    /// Returns false if the task may not be closed yet, so that the next import tries again.
    fn set_state(&mut self, tx: &mut Tx, state: &State) -> Result<bool> {
        let (id, mut proof) = (self.before.id, Some(Proof::default()));
        if state.status.is_closed() && !self.before.state().status.is_closed() && !self.is_new() {
            let request = tx.request(&self.before.index_row())?;
            // The source may have ticked the criteria too.
            tx.apply_record(&tx.record(id)?, &self.after)?;
            if state.status == Status::Done {
                proof = proof::unattended(tx, id)?;
            }
            if request.is_some() || proof.is_none() {
                let why = request
                    .map_or("has failed its test, or lacks the proof that done-needs asks for", |request| {
                        request.awaits.phrase()
                    });
                let status = state.status.name();
                let verb = if state.status == Status::Done { "done" } else { "cancel" };
                self.conflicts.push(format!(
                    "it is {status} at the source, but here it {why}; close it with `crumbfs {verb} {id}`"
                ));
                return Ok(false);
            }
        }
        for key in tx.keys_of(self.before.id)?.into_iter().filter(|_| state.archived) {
            tx.apply(&Scope::Context.address(key), Edit::Delete)?;
        }
        if *state != self.before.state() {
            task::set_state_in(tx, &mut self.after, state)?;
            proof::keep_in(&mut self.after, &proof.unwrap_or_default());
        }
        Ok(true)
    }

    /// Returns whether any was new.
    fn add_notes(&mut self, tx: &mut Tx) -> Result<bool> {
        let known: HashSet<&String> = self.base.0.notes.iter().collect();
        let all = self.issue.notes.iter().chain(&self.issue.comments);
        let fresh = Vec::from_iter(all.filter(|note| !known.contains(&fingerprint(note))));
        if fresh.is_empty() {
            return Ok(false);
        }
        self.state.notes.extend(fresh.iter().map(|note| fingerprint(note)));
        let notes = String::from_iter(fresh.iter().map(|note| text::ended(note)));
        let notes = task::on_own_line(tx, self.before.id, &notes)?;
        tx.apply(&task::notes(self.before.id), Edit::Append(notes)).map(|()| true)
    }
}

pub fn reopen_command(state: &State, id: TaskId) -> String {
    let restore = if state.archived { format!("crumbfs restore {id}; ") } else { String::new() };
    format!("`{restore}crumbfs reopen {id}`")
}

/// Rebuilds the base of a merge from its lines' fingerprints, by looking each up in the two sides. A line that
/// neither side still has becomes a placeholder, which only needs to differ from all of their lines.
fn rebuild(fingerprints: &str, sides: [&str; 2]) -> String {
    let lines: HashMap<String, &str> =
        sides.into_iter().flat_map(text::lines).map(|line| (short_fingerprint(line), line)).collect();
    let line = |mark: &str| lines.get(mark).map_or_else(|| format!("#{mark}\n"), |line| format!("{line}\n"));
    fingerprints.split_whitespace().map(line).collect()
}
