//! Bytes that are kept and never logged: editors' scratch files, and each session's copy of a `task.md`.

use super::finder_files::FinderFiles;
use crate::model::history::change::{Address, Scope};
use crate::model::task::name;
use crate::model::task::record::DEFINITION;
use crate::model::time::Time;
use crate::model::{Result, limits};
use crate::store::driver::params;
use crate::store::{Reader, Tx};

/// A session's copies are in the folder of this name and its own.
const SESSION_FOLDER: &str = "session/";

/// What a session's copy of a value is filed under.
fn copy_name(address: &Address) -> String {
    match address.scope {
        Scope::Task(id) if address.name == DEFINITION => id.to_string(),
        _ => address.to_string(),
    }
}

impl Reader<'_> {
    fn finder_files(&self) -> Option<&FinderFiles> {
        self.database.served.get().map(|served| &served.finder_files)
    }

    /// Where a file of this name is kept instead, if it is.
    fn in_memory(&self, name: &str) -> Option<&FinderFiles> {
        if name::is_finder_file(name) { self.finder_files() } else { None }
    }

    pub fn scratch(&self, folder: &str, name: &str) -> Result<Option<(Vec<u8>, Time)>> {
        if let Some(found) = self.in_memory(name).and_then(|files| files.get(folder, name)) {
            return Ok(Some(found));
        }
        let select = "SELECT value, at FROM scratch WHERE folder = ?1 AND name = ?2";
        self.sql.first(select, params![folder, name], |row| Ok((row.blob(0)?.to_vec(), Time(row.int(1)?))))
    }

    pub fn scratch_names(&self, folder: &str) -> Result<Vec<String>> {
        let select = "SELECT name FROM scratch WHERE folder = ?1 ORDER BY name";
        let mut names = self.sql.all(select, params![folder], |row| row.string(0))?;
        let mut more = self.finder_files().map_or(Vec::new(), |files| files.names(folder));
        more.retain(|name| !names.contains(name));
        names.append(&mut more);
        Ok(names)
    }

    /// Every scratch file's folder, name and time.
    pub fn scratch_files(&self) -> Result<Vec<(String, String, Time)>> {
        let select =
            "SELECT folder, name, at FROM scratch WHERE folder NOT LIKE ?1 ORDER BY at, folder, name";
        self.sql.all(select, params![format!("{SESSION_FOLDER}%")], |row| {
            Ok((row.string(0)?, row.string(1)?, Time(row.int(2)?)))
        })
    }

    pub fn session_copy(&self, session: &str, address: &Address) -> Result<Option<(Vec<u8>, Time)>> {
        self.scratch(&format!("{SESSION_FOLDER}{session}"), &copy_name(address))
    }
}

impl Tx<'_> {
    pub fn put_session_copy(
        &mut self,
        session: &str,
        address: &Address,
        bytes: &[u8],
        at: Time,
    ) -> Result<()> {
        self.put_scratch_at(&format!("{SESSION_FOLDER}{session}"), &copy_name(address), bytes, at)
    }

    pub fn delete_session_copies(&mut self, address: &Address) -> Result<()> {
        let delete = "DELETE FROM scratch WHERE folder LIKE ?1 AND name = ?2";
        self.sql.execute(delete, params![format!("{SESSION_FOLDER}%"), copy_name(address)])
    }

    pub(in crate::store) fn delete_session_copies_before(&mut self, cutoff: Time) -> Result<()> {
        let delete = "DELETE FROM scratch WHERE folder LIKE ?1 AND at < ?2";
        self.sql.execute(delete, params![format!("{SESSION_FOLDER}%"), cutoff])
    }

    pub fn put_scratch(&mut self, folder: &str, name: &str, bytes: &[u8]) -> Result<()> {
        self.put_scratch_at(folder, name, bytes, self.now)
    }

    fn put_scratch_at(&mut self, folder: &str, name: &str, bytes: &[u8], at: Time) -> Result<()> {
        limits::check_size(bytes.len() as u64)?;
        if let Some(files) = self.in_memory(name) {
            files.put(folder, name, bytes, at);
            return Ok(());
        }
        let upsert = "INSERT INTO scratch (folder, name, at, value) VALUES (?1, ?2, ?3, ?4)
                      ON CONFLICT (folder, name) DO UPDATE SET at = excluded.at, value = excluded.value";
        self.sql.execute(upsert, params![folder, name, at, bytes])
    }

    /// Returns whether there was such a file.
    pub fn delete_scratch(&mut self, folder: &str, name: &str) -> Result<bool> {
        let was_in_memory = self.in_memory(name).is_some_and(|files| files.delete(folder, name));
        let delete = "DELETE FROM scratch WHERE folder = ?1 AND name = ?2";
        Ok(self.sql.count(delete, params![folder, name])? > 0 || was_in_memory)
    }
}
