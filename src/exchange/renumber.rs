//! Copying an export's tasks under new numbers, for two stores that began apart. Their history stays behind.

use std::collections::{BTreeMap, HashMap};

use super::import::Report;
use super::records;
use crate::model::change::{Cell, Edit, Scope};
use crate::model::field::Field;
use crate::model::merge::{self, Step};
use crate::model::record::{ALIAS, NOTES, Record, UID};
use crate::model::{Result, TaskId, memory, name, text};
use crate::ops::{self, Mode, numbers, task};
use crate::store::{Stage, Tx};

fn current_values(records: &[records::Record]) -> BTreeMap<Cell, Vec<u8>> {
    let mut steps: BTreeMap<&Cell, Vec<Step>> = BTreeMap::new();
    for records::Record { commit, changes } in records {
        for change in changes {
            let step = Step {
                seq: commit.seq,
                id: commit.id,
                at: commit.at,
                edit: change.edit.clone(),
                seen: change.seen.clone(),
            };
            steps.entry(&change.cell).or_default().push(step);
        }
    }
    let value = |(cell, mut steps): (&Cell, Vec<Step>)| {
        steps.sort_by_key(|step| step.id);
        Some((cell.clone(), merge::fold(cell, &steps).value()?))
    };
    steps.into_iter().filter_map(value).collect()
}

pub fn copy(tx: &mut Tx, records: &[records::Record]) -> Result<Report> {
    let values = current_values(records);
    let mut report = Report { format: "crumbfs", ..Report::default() };
    let mut theirs: BTreeMap<TaskId, Record> = BTreeMap::new();
    for (cell, bytes) in values.iter().filter(|(cell, _)| cell.name != NOTES) {
        if let Scope::Task(id) = cell.scope {
            theirs
                .entry(id)
                .or_insert_with(|| Record::empty(id))
                .set(&cell.name, Some(String::from_utf8_lossy(bytes).into_owned()));
        }
    }
    // A copy keeps its random id, which is how a second import knows it.
    let mut ours: HashMap<Vec<u8>, TaskId> = HashMap::new();
    for id in tx.ids(&Stage::ALL)? {
        ours.extend(tx.value(&Scope::Task(id).cell(UID))?.map(|uid| (uid, id)));
    }
    let (mut numbers, mut copied) = (HashMap::new(), BTreeMap::new());
    for (old, uid) in theirs.iter().filter_map(|(id, record)| Some((*id, record.get(UID)?.as_bytes()))) {
        let new = ours.get(uid).copied().map_or_else(|| numbers::next(tx), Ok)?;
        numbers.insert(old, new);
        if ours.contains_key(uid) {
            report.unchanged += 1;
        } else {
            tx.apply(&Scope::Task(new).cell(UID), Edit::Set(uid.to_vec()))?;
            copied.insert(old, new);
        }
    }
    for (old, new) in &copied {
        let mut record = Record { id: *new, cells: theirs[old].cells.clone() };
        for field in Field::ALL.into_iter().filter(|field| field.is_link()) {
            let targets: Vec<String> = record
                .links(field)
                .iter()
                .filter_map(|target| Some(numbers.get(target)?.to_string()))
                .collect();
            record.set_field(field, &targets);
        }
        if record.state().holder.is_some() {
            record.set_state(&record.state().released());
        }
        if record
            .get(ALIAS)
            .map(|alias| tx.aliased(alias))
            .transpose()?
            .is_some_and(|cards| cards.iter().any(|card| !card.state.archived))
        {
            record.set(ALIAS, None);
        }
        tx.apply_record(&tx.record(*new)?, &record)?;
        values
            .get(&task::notes(*old))
            .map_or(Ok(()), |notes| tx.apply(&task::notes(*new), Edit::Set(notes.clone())))?;
        report.created += 1;
        report.warnings.push(format!("#{old} is now #{new}"));
    }
    for (cell, bytes) in
        values.iter().filter(|(cell, _)| matches!(cell.scope, Scope::Context | Scope::Memory))
    {
        let name = match name::split_key(&cell.name)
            .filter(|(id, _)| cell.scope == Scope::Context && numbers.contains_key(id))
        {
            Some((old, key)) if copied.contains_key(&old) => name::task_key(copied[&old], key),
            Some(_) => continue,
            None if cell.scope == Scope::Memory && cell.name == memory::INDEX => continue,
            None => cell.name.clone(),
        };
        keep(tx, cell.scope, name, bytes, &mut report)?;
    }
    tx.sum_up("imported", format!("{} under new numbers", text::count(report.created, "task")));
    Ok(report)
}

/// Saves a key or a memory, beside a different one of the same name if need be.
fn keep(tx: &mut Tx, scope: Scope, mut name: String, bytes: &[u8], report: &mut Report) -> Result<()> {
    while let Some(there) = tx.value(&scope.cell(&name))? {
        if there == bytes {
            return Ok(());
        }
        report.warnings.push(format!("{scope}/{name} differs here; the other is {scope}/copy-{name}"));
        name = format!("copy-{name}");
    }
    if scope == Scope::Memory {
        ops::memory::save(tx, &name, bytes, Mode::Replace)
    } else {
        tx.apply(&scope.cell(name), Edit::Set(bytes.to_vec()))
    }
}
