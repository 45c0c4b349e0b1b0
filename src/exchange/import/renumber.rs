//! Copying an export's tasks under new numbers, for two stores that were created separately. Their history is
//! not copied.

use std::collections::{BTreeMap, HashMap};

use super::report::ImportReport;
use crate::exchange::records;
use crate::model::history::change::{Address, Commit, Edit, Scope};
use crate::model::history::replay::{self, LoggedEdit};
use crate::model::task::field::Field;
use crate::model::task::name;
use crate::model::task::record::{ALIAS, NOTES, TaskRecord, UID};
use crate::model::{Result, TaskId, memory, text};
use crate::ops::task::{self, numbers};
use crate::ops::{self, Mode};
use crate::store::{Stage, Tx};

fn current_values(records: &[records::LogRecord]) -> BTreeMap<Address, Vec<u8>> {
    let mut edits: BTreeMap<&Address, Vec<LoggedEdit>> = BTreeMap::new();
    for records::LogRecord { commit, changes, .. } in records {
        for change in changes {
            let logged = LoggedEdit {
                seq: commit.seq,
                id: commit.id,
                at: commit.at,
                edit: change.edit.clone(),
                seen: change.seen.clone(),
            };
            edits.entry(&change.address).or_default().push(logged);
        }
    }
    let value = |(address, mut edits): (&Address, Vec<LoggedEdit>)| {
        edits.sort_by_key(|logged| logged.id);
        Some((address.clone(), replay::replay(address, &edits).value()?))
    };
    edits.into_iter().filter_map(value).collect()
}

pub fn copy(tx: &mut Tx, records: &[records::LogRecord]) -> Result<ImportReport> {
    let values = current_values(records);
    let mut report = ImportReport { format: "crumbfs", ..ImportReport::default() };
    let mut theirs: BTreeMap<TaskId, TaskRecord> = BTreeMap::new();
    for (address, bytes) in values.iter().filter(|(address, _)| address.name != NOTES) {
        if let Scope::Task(id) = address.scope {
            theirs
                .entry(id)
                .or_insert_with(|| TaskRecord::empty(id))
                .set(&address.name, Some(String::from_utf8_lossy(bytes).into_owned()));
        }
    }
    // A copy keeps its random id, which is how a second import recognises it.
    let mut ours: HashMap<Vec<u8>, TaskId> = HashMap::new();
    for id in tx.ids(&Stage::ALL)? {
        ours.extend(tx.value(&Scope::Task(id).address(UID))?.map(|uid| (uid, id)));
    }
    let (mut numbers, mut copied) = (HashMap::new(), BTreeMap::new());
    for (old, uid) in theirs.iter().filter_map(|(id, record)| Some((*id, record.get(UID)?.as_bytes()))) {
        let new = ours.get(uid).copied().map_or_else(|| numbers::next(tx), Ok)?;
        numbers.insert(old, new);
        if ours.contains_key(uid) {
            report.unchanged += 1;
        } else {
            tx.apply(&Scope::Task(new).address(UID), Edit::Set(uid.to_vec()))?;
            copied.insert(old, new);
        }
    }
    for (old, new) in &copied {
        let mut record = TaskRecord { id: *new, values: theirs[old].values.clone() };
        for field in Field::all().filter(|field| field.is_link()) {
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
            .is_some_and(|tasks| tasks.iter().any(|task| !task.state.archived))
        {
            record.set(ALIAS, None);
        }
        tx.apply_record(&tx.record(*new)?, &record)?;
        values
            .get(&task::notes(*old))
            .map_or(Ok(()), |notes| tx.apply(&task::notes(*new), Edit::Set(notes.clone())))?;
        report.add_created(*new);
        report.warnings.push(format!("#{old} is now #{new}"));
    }
    for (address, bytes) in
        values.iter().filter(|(address, _)| matches!(address.scope, Scope::Context | Scope::Memory))
    {
        let name = match name::split_key(&address.name)
            .filter(|(id, _)| address.scope == Scope::Context && numbers.contains_key(id))
        {
            Some((old, key)) if copied.contains_key(&old) => name::task_key(copied[&old], key),
            Some(_) => continue,
            None if address.scope == Scope::Memory && address.name == memory::INDEX => continue,
            None => address.name.clone(),
        };
        keep(tx, address.scope, name, bytes, &mut report)?;
    }
    tx.set_summary(Commit::IMPORT_VERB, format!("{} under new numbers", text::count(report.created, "task")));
    Ok(report)
}

/// Saves a key or a memory, beside a different one of the same name if need be.
fn keep(tx: &mut Tx, scope: Scope, mut name: String, bytes: &[u8], report: &mut ImportReport) -> Result<()> {
    while let Some(there) = tx.value(&scope.address(&name))? {
        if there == bytes {
            return Ok(());
        }
        report.warnings.push(format!("{scope}/{name} differs here; the other is {scope}/copy-{name}"));
        name = format!("copy-{name}");
    }
    if scope == Scope::Memory {
        ops::memory::save(tx, &name, bytes, Mode::Replace)
    } else {
        tx.apply(&scope.address(name), Edit::Set(bytes.to_vec()))
    }
}
