//! A value's changes without their bytes, which are read only for the version that is wanted.

use std::collections::HashMap;

use super::log::{POSITIONS_PER_COMMIT, id_at, ids_at};
use crate::model::Result;
use crate::model::history::change::{Address, Edit, Seq};
use crate::model::history::replay::{self, LoggedEdit};
use crate::model::task::record::STATE;
use crate::model::time::Time;
use crate::store::Reader;
use crate::store::driver::{params, required};

pub struct History<'r> {
    reader: &'r Reader<'r>,
    address: &'r Address,
    /// In replay order. They are empty, except for a task's state, whose replay looks inside them.
    pub edits: Vec<LoggedEdit>,
    /// One for each of the edits.
    pub sizes: Vec<usize>,
}

impl<'r> Reader<'r> {
    pub fn history(&'r self, address: &'r Address) -> Result<History<'r>> {
        let select = "SELECT seq, id, at, edit, CASE WHEN name = ?4 THEN value END, seen, length(value)
                      FROM changes JOIN commits ON seq = position / ?3 WHERE scope = ?1 AND name = ?2 ORDER BY position";
        let scope = address.scope.to_string();
        let mut rows =
            self.sql.all(select, params![scope, address.name, POSITIONS_PER_COMMIT, STATE], |row| {
                let (size, bytes) = (row.maybe_int(6)?, row.maybe_blob(4)?.unwrap_or_default());
                let edit = required(Edit::from_parts(row.text(3)?, size.map(|_| bytes.to_vec())))?;
                let logged = LoggedEdit {
                    seq: row.int(0)?,
                    id: id_at(row, 1)?,
                    at: Time(row.int(2)?),
                    edit,
                    seen: ids_at(row, 5)?,
                };
                Ok((logged, size.unwrap_or(0) as usize))
            })?;
        rows.sort_by_key(|(logged, _)| logged.id);
        let (edits, sizes) = rows.into_iter().unzip();
        Ok(History { reader: self, address, edits, sizes })
    }

    /// The last content that commit `seq` gave a value, with its changes taken in this store's order. `None` if it gave
    /// none, or the start of that content has been erased.
    pub fn content_at(&self, address: &Address, seq: Seq) -> Result<Option<Vec<u8>>> {
        let (scope, from, to) =
            (address.scope.to_string(), seq * POSITIONS_PER_COMMIT, (seq + 1) * POSITIONS_PER_COMMIT);
        let select = "SELECT max(position) FROM changes
                      WHERE scope = ?1 AND name = ?2 AND position >= ?3 AND position < ?4 AND value IS NOT NULL";
        let last = self.sql.number(select, params![scope, address.name, from, to])?;
        let select = "SELECT edit, value FROM changes WHERE scope = ?1 AND name = ?2 AND position <= ?3 AND position >= coalesce(
                      (SELECT position FROM changes WHERE scope = ?1 AND name = ?2 AND position <= ?3 AND edit <> 'append'
                       ORDER BY position DESC LIMIT 1), 0) ORDER BY position";
        let (mut value, mut is_whole) = (Vec::new(), last > 0);
        self.sql.query(select, params![scope, address.name, last], &mut |row| {
            is_whole &= row.text(0)? != Edit::Erased.name();
            row.maybe_blob(1).map(|bytes| value.extend_from_slice(bytes.unwrap_or_default()))
        })?;
        Ok(is_whole.then_some(value))
    }
}

impl History<'_> {
    /// The value as it was in this store before commit `seq`.
    pub fn value_before(&self, seq: Seq) -> Result<Option<Vec<u8>>> {
        let replayed = replay::replay_before(self.address, &self.edits, seq);
        let parts = Vec::from_iter(
            replayed.parts().iter().filter(|part| part.edit.bytes().is_some()).map(|part| part.seq),
        );
        let Some((first, last)) = parts.iter().min().zip(parts.iter().max()) else { return Ok(None) };
        let mut by_seq: HashMap<Seq, Vec<Vec<u8>>> = parts.iter().map(|seq| (*seq, Vec::new())).collect();
        let select = "SELECT position / ?5, value FROM changes WHERE scope = ?1 AND name = ?2 AND position >= ?3 AND position < ?4
                      AND value IS NOT NULL ORDER BY position";
        let (scope, from, to) =
            (self.address.scope.to_string(), first * POSITIONS_PER_COMMIT, (last + 1) * POSITIONS_PER_COMMIT);
        self.reader.sql.query(
            select,
            params![scope, self.address.name, from, to, POSITIONS_PER_COMMIT],
            &mut |row| {
                by_seq
                    .get_mut(&row.int(0)?)
                    .map_or(Ok(()), |edits| row.blob(1).map(|bytes| edits.push(bytes.to_vec())))
            },
        )?;
        // Of one commit's edits, the parts are always the last ones.
        let mut pieces = Vec::from_iter(parts.iter().rev().filter_map(|seq| by_seq.get_mut(seq)?.pop()));
        pieces.reverse();
        Ok(Some(pieces.concat()))
    }
}
