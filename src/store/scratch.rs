//! Editors' scratch files. They are kept, so a wrong guess about a name loses nothing, but never logged.

use super::driver::params;
use super::{Reader, Tx};
use crate::model::time::Time;
use crate::model::{Result, limits};

impl Reader<'_> {
    pub fn scratch(&self, folder: &str, name: &str) -> Result<Option<(Vec<u8>, Time)>> {
        let select = "SELECT value, at FROM scratch WHERE folder = ?1 AND name = ?2";
        self.sql.first(select, params![folder, name], |row| Ok((row.blob(0)?.to_vec(), Time(row.int(1)?))))
    }

    pub fn scratch_names(&self, folder: &str) -> Result<Vec<String>> {
        self.sql.all("SELECT name FROM scratch WHERE folder = ?1 ORDER BY name", params![folder], |row| {
            row.string(0)
        })
    }
}

impl Tx<'_> {
    pub fn put_scratch(&mut self, folder: &str, name: &str, bytes: &[u8]) -> Result<()> {
        limits::check_size(bytes.len() as u64)?;
        let upsert = "INSERT INTO scratch (folder, name, at, value) VALUES (?1, ?2, ?3, ?4)
                      ON CONFLICT (folder, name) DO UPDATE SET at = excluded.at, value = excluded.value";
        self.sql.execute(upsert, params![folder, name, self.now, bytes])
    }

    /// Returns whether there was such a file.
    pub fn delete_scratch(&mut self, folder: &str, name: &str) -> Result<bool> {
        Ok(self.sql.count("DELETE FROM scratch WHERE folder = ?1 AND name = ?2", params![folder, name])? > 0)
    }
}
