//! Erasing a file completely: its versions, its kept drafts, and the scratch files beside it.

use super::{File, history};
use crate::model::Result;
use crate::model::change::{Edit, Scope};
use crate::model::memory::{self, INDEX};
use crate::model::name::TaskEntry;
use crate::model::record::{DEFINITION, STATE, TaskFile};
use crate::model::state::State;
use crate::ops::{
    self,
    trim::{self, Trimmed},
};
use crate::store::Tx;

pub fn purge(tx: &mut Tx, path: &str) -> Result<Trimmed> {
    let file = history::locate(tx, path)?;
    if history::versions(tx, &file)?.is_empty() && history::drafts(tx, &file)?.is_empty() {
        return Err(super::names::missing(&file));
    }
    let mut addresses = history::addresses_of(tx, &file)?;
    // What must outlive the purge, to be saved again afterwards.
    let mut survivor = None;
    match &file {
        File::Task(_, TaskEntry::File(TaskFile::Definition)) => {
            addresses.retain(|address| address.name.ends_with(DEFINITION))
        }
        File::Task(dir, TaskEntry::File(TaskFile::Status | TaskFile::Owner)) => {
            let state = State { reason: None, ..tx.record(dir.id)?.state() };
            survivor = Some((Scope::Task(dir.id).address(STATE), state.encode("").into_bytes()));
        }
        // The index quotes the memory's first line.
        File::Memory(name) if name != INDEX => {
            let index = ops::memory::index();
            survivor = tx.value(&index)?.map(|lines| (index.clone(), memory::without_file(&lines, name)));
            addresses.push(index);
        }
        _ => {}
    }
    let path = file.to_string();
    tx.event("purged", &path);
    let mut trimmed = trim::purge(tx, &addresses)?;
    survivor.map_or(Ok(()), |(address, bytes)| tx.apply(&address, Edit::Set(bytes)))?;
    trimmed.drafts = tx.delete_problems_of(&path)?;
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    for scratch in tx.scratch_names(folder)?.iter().filter(|scratch| scratch.contains(name)) {
        trimmed.drafts += u64::from(tx.delete_scratch(folder, scratch)?)
            + tx.delete_problems_of(&format!("{folder}/{scratch}"))?;
    }
    Ok(trimmed)
}
