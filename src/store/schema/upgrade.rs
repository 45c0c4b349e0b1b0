//! Bringing a store of an older release up to date.
//!
//! An upgrade is one transaction, so a kill at any moment leaves the store wholly old or wholly new. Until it
//! is upgraded, a store is used as it is, and older releases can go on using it too.

use std::path::Path;

use serde::Serialize;

use super::{FORMAT, INDEX_VERSION, Versions};
use crate::model::Result;
use crate::store::sqlite::Sqlite;
use crate::store::{Caller, Reader, Store};

#[derive(Debug, Serialize)]
pub struct Upgrade {
    pub from_format: u32,
    pub to_format: u32,
    pub index_rebuilt: bool,
    /// A copy of a SQLite store in its old format.
    pub backup: Option<String>,
}

impl Reader<'_> {
    pub fn versions(&self) -> Result<Versions> {
        Ok(self.log_end()?.versions)
    }

    /// Whether the index may have rows from a release that knew fewer fields.
    pub fn is_index_outdated(&self) -> Result<bool> {
        Ok(self.versions()?.index < INDEX_VERSION)
    }
}

impl Store {
    /// Whether to upgrade without being asked. On a server, a change of format waits for `crumbfs upgrade`,
    /// because it would lock out older releases on other machines.
    pub fn is_upgrade_due(&self) -> bool {
        let versions = self.versions_at_open;
        // Someone who looks into a backup must still be able to go back to it.
        let is_backup = self.location.file().and_then(Path::extension).is_some_and(|end| end == "bak");
        !versions.is_current()
            && !is_backup
            && (versions.format == FORMAT || !self.database.engine.is_shared())
    }

    pub fn upgrade(&self, caller: &Caller) -> Result<Upgrade> {
        self.write(caller, |tx| {
            // These are read under the write lock, because another process may just have upgraded.
            let versions = tx.versions()?;
            let mut done = Upgrade {
                from_format: versions.format,
                to_format: FORMAT,
                index_rebuilt: false,
                backup: None,
            };
            if versions.format < FORMAT {
                tx.announce_work_on_all()?;
                let back_up = |file| {
                    Sqlite::open(file)?.back_up(versions.format).map(|path| path.display().to_string())
                };
                done.backup = self.location.file().map(back_up).transpose()?;
                versions.missing_upgrades().try_for_each(|step| tx.sql.change_schema(step))?;
                tx.set_meta("format", &FORMAT.to_string())?;
            }
            if tx.is_index_outdated()? {
                tx.rebuild()?;
                tx.set_meta("index", &INDEX_VERSION.to_string())?;
                done.index_rebuilt = true;
            } else if !versions.has_queue() {
                tx.fill_queue()?;
            }
            Ok(done)
        })
    }

    /// The copies that upgrades have left beside the store.
    pub fn upgrade_backups(&self) -> Vec<String> {
        let backups = self
            .location
            .file()
            .into_iter()
            .flat_map(|file| (1..FORMAT).map(|old| Sqlite::backup_path(file, old)));
        backups.filter(|backup| backup.exists()).map(|backup| backup.display().to_string()).collect()
    }
}
