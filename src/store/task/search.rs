//! The index for searches. No save touches it: it has the log up to some position, and a search reads the rest itself.

use std::collections::BTreeMap;

use crate::model::Result;
use crate::model::task::search::{self, SearchSubject};
use crate::store::driver::{Row, params};
use crate::store::history::log::address_at;
use crate::store::{Reader, Tx};

/// The local setting with that position. A random word follows it, which differs each time that the index is emptied.
const INDEXED_TO: &str = "search index";

/// What has changed since the index was brought up to date.
pub struct Unindexed {
    /// Each with the position of its last change.
    pub subjects: BTreeMap<SearchSubject, i64>,
    pub changes: usize,
    last_position: i64,
    setting: String,
}

pub struct IndexEntry {
    pub subject: SearchSubject,
    pub position: i64,
    pub text: Vec<u8>,
    pub grams: String,
}

fn parse_setting(setting: &str) -> (i64, &str) {
    let (position, word) = setting.split_once(' ').unwrap_or_default();
    (position.parse().unwrap_or(0), word)
}

impl Reader<'_> {
    /// It looks at no more than `limit` changes.
    pub fn unindexed(&self, limit: usize) -> Result<Unindexed> {
        let setting = self.meta(INDEXED_TO)?.unwrap_or_default();
        let (after, _) = parse_setting(&setting);
        let mut found = Unindexed { subjects: BTreeMap::new(), changes: 0, last_position: after, setting };
        let select =
            "SELECT position, scope, name FROM changes WHERE position > ?1 ORDER BY position LIMIT ?2";
        self.sql.query(select, params![after, i64::try_from(limit).unwrap_or(i64::MAX)], &mut |row| {
            found.changes += 1;
            found.last_position = row.int(0)?;
            found.subjects.extend(SearchSubject::of(address_at(row, 1)?).zip(Some(found.last_position)));
            Ok(())
        })?;
        Ok(found)
    }

    /// Visits at least the indexed texts that have every word.
    pub fn each_indexed(&self, words: &[String], mut visit: impl FnMut(SearchSubject, &[u8])) -> Result<()> {
        const ALL: &str = "SELECT scope, name, value FROM search_texts";
        let mut take = |row: &dyn Row| {
            visit(SearchSubject::stored_as(address_at(row, 0)?), row.blob(2)?);
            Ok(())
        };
        let grams = search::grams_to_seek(words);
        if grams.is_empty() {
            return self.sql.query(ALL, params![], &mut take);
        }
        let select =
            format!("{ALL} WHERE id IN (SELECT rowid FROM search_grams WHERE {})", self.sql.has_all_grams());
        self.sql.query(&select, params![grams], &mut take)
    }
}

impl Tx<'_> {
    /// `entries` were read in the snapshot of `read`. They are dropped if anyone has changed the index since.
    pub fn add_to_search_index(&mut self, read: &Unindexed, entries: &[IndexEntry]) -> Result<()> {
        if self.meta(INDEXED_TO)?.unwrap_or_default() != read.setting {
            return Ok(());
        }
        // Deletions come first, since SQLite writes out what was added whenever the ids do not rise.
        for entry in entries {
            let address = entry.subject.address();
            let (scope, name) = (address.scope.to_string(), address.name);
            let delete = "DELETE FROM search_grams WHERE rowid = (SELECT id FROM search_texts WHERE scope = ?1 AND name = ?2)";
            self.sql.execute(delete, params![scope, name])?;
            self.sql
                .execute("DELETE FROM search_texts WHERE scope = ?1 AND name = ?2", params![scope, name])?;
        }
        let mut entries = Vec::from_iter(entries.iter().filter(|entry| !entry.text.is_empty()));
        entries.sort_by_key(|entry| entry.position);
        for IndexEntry { subject, position, text, .. } in &entries {
            let address = subject.address();
            let insert = "INSERT INTO search_texts (id, scope, name, value) VALUES (?1, ?2, ?3, ?4)";
            self.sql.execute(insert, params![position, address.scope.to_string(), address.name, text[..]])?;
        }
        for IndexEntry { position, grams, .. } in entries {
            self.sql.execute(
                "INSERT INTO search_grams (rowid, grams) VALUES (?1, ?2)",
                params![position, grams],
            )?;
        }
        let (_, word) = parse_setting(&read.setting);
        self.set_meta(INDEXED_TO, &format!("{} {word}", read.last_position))
    }

    /// Call it whenever the log loses or changes what it had. The next search makes the index again.
    pub fn forget_search_index(&mut self) -> Result<()> {
        self.sql.empty_gram_index()?;
        self.sql.execute("DELETE FROM search_texts", params![])?;
        self.set_meta(INDEXED_TO, &format!("0 {:016x}", crate::store::random()?))
    }
}
