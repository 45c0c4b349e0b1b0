//! Comparing another store's task numbers with ours.

use std::collections::{BTreeSet, HashMap};

use super::records::LogRecord;
use crate::model::history::change::{Change, Edit, Scope, Seq};
use crate::model::history::renumbering::Renumbering;
use crate::model::task::record::UID;
use crate::model::{Kind, Result, TaskId};
use crate::store::Reader;

#[derive(Default)]
pub struct Differences {
    /// Our tasks that the other store has under other numbers, because one of the two has renumbered them.
    pub moved: Renumbering,
    /// Our other tasks whose numbers it has given to different ones.
    pub colliding: BTreeSet<TaskId>,
    /// Whether another store made any of those. If not, this one did, and has since been restored from a backup.
    pub has_other_maker: bool,
}

/// The tasks that these changes create, each with its random id.
pub fn created(changes: &[Change]) -> impl Iterator<Item = (TaskId, &[u8])> {
    changes.iter().filter_map(|change| match (change.address.scope, &change.edit) {
        (Scope::Task(id), Edit::Set(uid)) if change.address.name == UID => Some((id, uid.as_slice())),
        _ => None,
    })
}

/// The changes of a commit that create tasks.
pub fn creations_in(reader: &Reader, seq: Seq) -> Result<Vec<Change>> {
    let mut found = Vec::new();
    reader.each_change(seq, &mut |change| {
        found.extend(if_creation(change));
        Ok(())
    })?;
    Ok(found)
}

pub fn if_creation(change: Change) -> Option<Change> {
    let creates = created(std::slice::from_ref(&change)).next().is_some();
    creates.then_some(change)
}

impl Differences {
    pub fn with(reader: &Reader, records: &[LogRecord]) -> Result<Self> {
        let mut found = Self::default();
        for LogRecord { commit, changes, .. } in
            records.iter().filter(|record| created(&record.changes).next().is_some())
        {
            let known = reader
                .seq_of(commit.id)?
                .map(|seq| creations_in(reader, seq))
                .transpose()?
                .unwrap_or_default();
            let ours: HashMap<&[u8], TaskId> = created(&known).map(|(id, uid)| (uid, id)).collect();
            for (id, uid) in created(changes) {
                let here = ours.get(uid).copied();
                // A repair can bring back two copies of one task, but it never renumbers.
                found
                    .moved
                    .0
                    .extend(here.filter(|here| *here != id && !commit.is_repair()).map(|here| (here, id)));
                let logged = reader.logged_edits(&Scope::Task(id).address(UID))?;
                if logged.iter().any(|logged| logged.edit.bytes().is_some_and(|other| other != uid)) {
                    found.colliding.insert(id);
                    found.has_other_maker |= !commit.is_repair() && commit.origin != reader.origin()?;
                }
            }
        }
        found.colliding.retain(|id| !found.moved.0.contains_key(id));
        Ok(found)
    }

    /// Fails if there are any.
    pub fn check(&self) -> Result<()> {
        let cause = match (self.colliding.first(), self.moved.0.first_key_value()) {
            (Some(id), _) => format!("the two stores hold different tasks under the number {id}"),
            (None, Some((here, there))) => format!("task {here} is task {there} in the other store"),
            (None, None) => return Ok(()),
        };
        Err(Kind::Exists.because(
            format!("{cause}, so nothing was changed"),
            "to join a remote, run `crumbfs sync --renumber`, which gives this store's tasks new numbers; \
             for an export, `crumbfs import --renumber FILE` copies its tasks under new numbers",
        ))
    }
}

/// What brings an export from before this store renumbered its tasks up to date.
pub fn to_our_numbers(reader: &Reader, records: &[LogRecord]) -> Result<Renumbering> {
    let moved = Differences::with(reader, records)?.moved;
    Ok(Renumbering(moved.0.into_iter().map(|(here, there)| (there, here)).collect()))
}
