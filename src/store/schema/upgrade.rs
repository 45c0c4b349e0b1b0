//! The steps from each released format to the next.
//!
//! An upgrade is one transaction, so a kill at any moment leaves the store wholly old or wholly new. It rewrites
//! nothing in the log, and makes the index again from it.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::{FIRST_FORMAT, FORMAT};
use crate::model::Result;
use crate::model::caller::Caller;
use crate::model::claim::holder::normalize_name;
use crate::store::driver::{Durability, params};
use crate::store::sqlite::Sqlite;
use crate::store::task::index::task_at;
use crate::store::{Store, Tx};

type UpgradeStep = fn(&mut Tx) -> Result<()>;

const STEPS: [UpgradeStep; (FORMAT - FIRST_FORMAT) as usize] = [to_format_2, to_format_3, to_format_4];

#[derive(Clone, Debug, Serialize)]
pub struct Upgrade {
    pub from_format: u32,
    pub to_format: u32,
    pub index_rebuilt: bool,
    /// A copy of a SQLite store in its old format.
    pub backup: Option<String>,
}

impl Upgrade {
    pub const NONE: Self =
        Self { from_format: FORMAT, to_format: FORMAT, index_rebuilt: false, backup: None };
}

impl fmt::Display for Upgrade {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { from_format, to_format, .. } = self;
        if from_format == to_format {
            return write!(f, "The store has format {to_format}. There is nothing to upgrade.");
        }
        write!(f, "Upgraded the store from format {from_format} to {to_format}.")?;
        if let Some(backup) = &self.backup {
            write!(f, " The old one is kept as {backup}.")?;
        }
        write!(f, " Older releases of crumbfs can no longer use the store.")
    }
}

impl Store {
    /// `to_back_up` is the store's file, if it should be copied first.
    pub(super) fn upgrade_tables(&self, to_back_up: Option<&Path>) -> Result<Upgrade> {
        // An upgrade logs no change, so it is nobody's.
        self.writer.run(&self.database, &Caller::default(), Durability::Synced, |tx| {
            let from_format = tx.log_end()?.format;
            if from_format == FORMAT {
                return Ok(Upgrade::NONE);
            }
            tx.announce_work_on_all()?;
            let mut backup = None;
            if let Some(file) = to_back_up {
                backup = Some(Sqlite::open(file)?.back_up(from_format)?.display().to_string());
            }
            for step in STEPS.iter().skip((from_format - FIRST_FORMAT) as usize) {
                step(tx)?;
            }
            tx.set_meta("format", &FORMAT.to_string())?;
            tx.rebuild()?;
            Ok(Upgrade { from_format, to_format: FORMAT, index_rebuilt: true, backup })
        })
    }

    /// The copies that upgrades have left beside the store.
    pub fn upgrade_backups(&self) -> Vec<String> {
        let Some(file) = self.location.file() else { return Vec::new() };
        let backups = (FIRST_FORMAT..FORMAT).map(|format| Sqlite::backup_path(file, format));
        backups.filter(|backup| backup.exists()).map(|backup| backup.display().to_string()).collect()
    }
}

fn to_format_2(tx: &mut Tx) -> Result<()> {
    tx.sql.change_schema(include_str!("to_2.sql"))
}

fn to_format_3(tx: &mut Tx) -> Result<()> {
    tx.sql.change_schema(include_str!("to_3.sql"))
}

fn to_format_4(tx: &mut Tx) -> Result<()> {
    tx.sql.change_schema(include_str!("to_4.sql"))?;
    tx.sql.create_gram_index()?;
    copy_current_claims(tx)?;
    copy_last_claims(tx)?;
    tx.sql.change_schema("DROP TABLE leases; DROP TABLE claimants; DROP TABLE session_claims")
}

fn copy_current_claims(tx: &mut Tx) -> Result<()> {
    let select = "SELECT card FROM tasks JOIN leases ON task = number WHERE stage = 'outstanding'";
    // A session that did not own a claim may only have guessed that it was its own.
    let insert = "INSERT INTO claims (task, since, name, is_current, place, turn, is_assigned, renewed, uptime, session, tie)
                  SELECT leases.task, ?2, ?3, 1, ?4, 1, 0, renewed, uptime, session,
                         CASE owns WHEN 1 THEN 'owns' WHEN 0 THEN 'keeps_alive' END
                  FROM leases LEFT JOIN session_claims ON session_claims.task = leases.task AND since = ?2
                  WHERE leases.task = ?1";
    for task in tx.sql.all(select, params![], |row| task_at(row, 0))? {
        let Some(holder) = task.state.holder else { continue };
        let place = tx.place(&holder.host, &holder.tree);
        tx.sql.execute(insert, params![task.id, holder.since, normalize_name(&holder.name), place])?;
    }
    Ok(())
}

/// Keeps what `tasks/@alice` means, in each work tree and in each session.
fn copy_last_claims(tx: &mut Tx) -> Result<()> {
    tx.sql.change_schema(include_str!("to_4_last_claims.sql"))
}
