//! Commits and their changes.

use crate::model::history::change::{Address, Change, Commit, CommitId, Edit, Scope, Seq};
use crate::model::history::replay::LoggedEdit;
use crate::model::time::Time;
use crate::model::{Kind, Result, text};
use crate::store::driver::{Row, params, required};
use crate::store::{Reader, Tx};

/// Positions set aside for each commit's changes; see `schema.sql`.
pub(in crate::store) const POSITIONS_PER_COMMIT: i64 = 1 << 24;

fn position(seq: Seq, index: i64) -> Result<i64> {
    let first = seq
        .checked_mul(POSITIONS_PER_COMMIT)
        .filter(|_| index < POSITIONS_PER_COMMIT && seq < i64::MAX / POSITIONS_PER_COMMIT / 2);
    first.map(|first| first + index).ok_or_else(|| {
        Kind::TooLarge.because("one change holds at most 16 million edits", "split the work into parts")
    })
}

macro_rules! select_commits {
    ($rest:literal) => {
        concat!(
            "SELECT seq, id, origin, at, actor, host, tree, branch, revision, verb, subject, undoes FROM commits ",
            $rest
        )
    };
}

fn commit_at(row: &dyn Row) -> Result<Commit> {
    Ok(Commit {
        seq: row.int(0)?,
        id: id_at(row, 1)?,
        origin: row.string(2)?,
        at: Time(row.int(3)?),
        actor: row.string(4)?,
        host: row.string(5)?,
        tree: row.string(6)?,
        branch: row.maybe_text(7)?.map(str::to_owned),
        revision: row.maybe_text(8)?.map(str::to_owned),
        verb: row.string(9)?,
        subject: row.string(10)?,
        undoes: ids_at(row, 11)?,
    })
}

pub(in crate::store) fn id_at(row: &dyn Row, column: usize) -> Result<CommitId> {
    required(CommitId::parse(row.text(column)?))
}

pub(in crate::store) fn ids_at(row: &dyn Row, column: usize) -> Result<Vec<CommitId>> {
    row.text(column)?.split_whitespace().map(|id| required(CommitId::parse(id))).collect()
}

/// A scope in this column and a name in the next.
pub(in crate::store) fn address_at(row: &dyn Row, column: usize) -> Result<Address> {
    Ok(required(Scope::parse(row.text(column)?))?.address(row.text(column + 1)?))
}

/// An edit's name in this column and its bytes in the next.
pub(in crate::store) fn edit_at(row: &dyn Row, column: usize) -> Result<Edit> {
    required(Edit::from_parts(row.text(column)?, row.maybe_blob(column + 1)?.map(<[u8]>::to_vec)))
}

impl Reader<'_> {
    pub fn seq_of(&self, id: CommitId) -> Result<Option<Seq>> {
        self.sql.first("SELECT seq FROM commits WHERE id = ?1", params![id.to_string()], |row| row.int(0))
    }

    pub fn commit(&self, seq: Seq) -> Result<Option<Commit>> {
        self.sql.first(select_commits!("WHERE seq = ?1"), params![seq], commit_at)
    }

    /// The last commit before `seq` that was made at or after `since`.
    pub fn commit_before(&self, seq: Seq, since: Time) -> Result<Option<Commit>> {
        self.sql.first(
            select_commits!("WHERE seq < ?1 AND at >= ?2 ORDER BY seq DESC LIMIT 1"),
            params![seq, since],
            commit_at,
        )
    }

    /// The commits from `start` to before `end`, oldest first, read a page at a time.
    pub fn commits_in(&self, mut start: Seq, end: Seq) -> impl Iterator<Item = Result<Commit>> {
        let pages = std::iter::from_fn(move || {
            let select = select_commits!("WHERE seq >= ?1 AND seq < ?2 ORDER BY seq LIMIT 1000");
            let page = (start < end).then(|| self.sql.all(select, params![start, end], commit_at))?;
            start = page.as_ref().ok().and_then(|page| page.last()).map_or(end, |last| last.seq + 1);
            Some(page.map_or_else(|error| vec![Err(error)], |page| page.into_iter().map(Ok).collect()))
        });
        pages.flatten()
    }

    /// The last `limit` commits made at or after `since`, oldest first.
    pub fn last_commits(&self, limit: u32, since: Time) -> Result<Vec<Commit>> {
        let select = select_commits!("WHERE at >= ?1 ORDER BY seq DESC LIMIT ?2");
        let mut commits = self.sql.all(select, params![since, i64::from(limit)], commit_at)?;
        commits.reverse();
        Ok(commits)
    }

    /// The commits in this range that were made in a work tree with the caller's path, newest first.
    pub fn commits_in_callers_tree(&self, range: std::ops::Range<Seq>) -> Result<Vec<Commit>> {
        let select = select_commits!("WHERE seq >= ?1 AND seq < ?2 AND tree = ?3 ORDER BY seq DESC");
        self.sql.all(select, params![range.start, range.end, self.caller.tree().as_ref()], commit_at)
    }

    pub fn changes(&self, seq: Seq) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.each_change(seq, &mut |change| {
            changes.push(change);
            Ok(())
        })?;
        Ok(changes)
    }

    /// Reads a page at a time, since an import is one commit.
    pub fn each_change(&self, seq: Seq, visit: &mut dyn FnMut(Change) -> Result<()>) -> Result<()> {
        const PAGE: usize = 1000;
        let select = "SELECT scope, name, edit, value, seen, position FROM changes
                      WHERE position >= ?1 AND position < ?2 ORDER BY position LIMIT ?3";
        let (mut next, mut count) = (seq * POSITIONS_PER_COMMIT, PAGE);
        while std::mem::take(&mut count) == PAGE {
            let from = next;
            self.sql.query(
                select,
                params![from, (seq + 1) * POSITIONS_PER_COMMIT, PAGE as i64],
                &mut |row| {
                    (next, count) = (row.int(5)? + 1, count + 1);
                    visit(Change {
                        address: address_at(row, 0)?,
                        edit: edit_at(row, 2)?,
                        seen: ids_at(row, 4)?,
                    })
                },
            )?;
        }
        Ok(())
    }

    /// The last edit that a commit made to a value.
    pub fn edit_in(&self, seq: Seq, address: &Address) -> Result<Option<Edit>> {
        let select = "SELECT edit, value FROM changes WHERE scope = ?1 AND name = ?2 AND position >= ?3 AND position < ?4
                      ORDER BY position DESC LIMIT 1";
        let (from, to) = (seq * POSITIONS_PER_COMMIT, (seq + 1) * POSITIONS_PER_COMMIT);
        self.sql
            .first(select, params![address.scope.to_string(), address.name, from, to], |row| edit_at(row, 0))
    }

    /// A commit that a change in the log belongs to.
    pub fn commit_of(&self, seq: Seq) -> Result<Commit> {
        required(self.commit(seq)?)
    }

    pub fn has_commits_from_elsewhere(&self) -> Result<bool> {
        let select = "SELECT seq FROM commits WHERE origin <> ?1 LIMIT 1";
        Ok(self.sql.number(select, params![self.origin()?])? > 0)
    }

    /// The commits that saved a value whole, still have its bytes, and changed another `.md` file in its scope.
    pub fn saves_with_other_files(&self, address: &Address) -> Result<Vec<Seq>> {
        let select = "SELECT position / ?3 FROM changes AS save WHERE scope = ?1 AND name = ?2 AND edit = 'set' AND EXISTS
                      (SELECT 1 FROM changes WHERE position >= save.position / ?3 * ?3 AND position < (save.position / ?3 + 1) * ?3
                       AND scope || '' = ?1 AND name <> ?2 AND name LIKE '%.md') ORDER BY position";
        self.sql.all(select, params![address.scope.to_string(), address.name, POSITIONS_PER_COMMIT], |row| {
            row.int(0)
        })
    }

    pub fn is_logged(&self, address: &Address) -> Result<bool> {
        let select = "SELECT position FROM changes WHERE scope = ?1 AND name = ?2 LIMIT 1";
        Ok(self.sql.number(select, params![address.scope.to_string(), address.name])? > 0)
    }

    /// Those of these addresses, which must be sorted, that have several latest commits.
    pub fn forked(&self, addresses: &[Address]) -> Result<Vec<Address>> {
        let mut forked =
            self.sql.all("SELECT scope, name FROM forks", params![], |row| address_at(row, 0))?;
        forked.retain(|address| addresses.binary_search(address).is_ok());
        forked.sort();
        Ok(forked)
    }

    /// The addresses that commits after `seq` changed.
    pub fn addresses_changed_after(&self, seq: Seq) -> Result<Vec<Address>> {
        let select = "SELECT DISTINCT scope, name FROM changes WHERE position >= ?1";
        let mut addresses =
            self.sql.all(select, params![(seq + 1) * POSITIONS_PER_COMMIT], |row| address_at(row, 0))?;
        addresses.sort_unstable();
        Ok(addresses)
    }

    /// Visits every change that has bytes, a page at a time.
    pub fn each_logged_value(&self, mut visit: impl FnMut(Address, &[u8])) -> Result<()> {
        let select =
            "SELECT position, scope, name, value FROM changes WHERE position > ?1 AND value IS NOT NULL
                      ORDER BY position LIMIT 200";
        let mut next = Some(0);
        while let Some(after) = next.take() {
            self.sql.query(select, params![after], &mut |row| {
                next = Some(row.int(0)?);
                visit(address_at(row, 1)?, row.blob(3)?);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The latest changes in a scope after commit `seq`, newest first: each one's name and its commit.
    pub fn changes_after(&self, scope: Scope, seq: Seq) -> Result<Vec<(String, Seq)>> {
        // The `+ 0` makes SQLite search by the scope, and not read every change since `seq`.
        let select = "SELECT name, position FROM changes WHERE scope = ?1 AND position + 0 >= ?2
                      ORDER BY position + 0 DESC LIMIT 100";
        self.sql.all(select, params![scope.to_string(), (seq + 1) * POSITIONS_PER_COMMIT], |row| {
            Ok((row.string(0)?, row.int(1)? / POSITIONS_PER_COMMIT))
        })
    }

    /// Every change of a value, in replay order.
    pub fn logged_edits(&self, address: &Address) -> Result<Vec<LoggedEdit>> {
        let select = "SELECT seq, id, at, edit, value, seen FROM changes JOIN commits ON seq = position / ?3
                      WHERE scope = ?1 AND name = ?2 ORDER BY position";
        let mut edits = self.sql.all(
            select,
            params![address.scope.to_string(), address.name, POSITIONS_PER_COMMIT],
            |row| {
                let (seq, id, at) = (row.int(0)?, id_at(row, 1)?, Time(row.int(2)?));
                Ok(LoggedEdit { seq, id, at, edit: edit_at(row, 3)?, seen: ids_at(row, 5)? })
            },
        )?;
        edits.sort_by_key(|logged| logged.id);
        Ok(edits)
    }

    /// The names in a scope that start with `prefix` and have ever been changed.
    pub fn logged_names(&self, scope: Scope, prefix: &str) -> Result<Vec<String>> {
        // One seek for each name, however many versions it has.
        let select = "SELECT name FROM changes WHERE scope = ?1 AND name >= ?2 ORDER BY name LIMIT 1";
        let (scope, mut from, mut names) = (scope.to_string(), prefix.to_owned(), Vec::new());
        while let Some(name) = self.sql.first(select, params![scope, from], |row| row.string(0))? {
            if !name.starts_with(prefix) {
                break;
            }
            from = format!("{name}\u{1}");
            names.push(name);
        }
        Ok(names)
    }
}

impl Tx<'_> {
    /// Logs a change made in this store. The change has seen the value's heads (its latest commits), and
    /// becomes the only head.
    pub(in crate::store) fn insert_latest_change(
        &self,
        seq: Seq,
        index: i64,
        address: &Address,
        edit: &Edit,
    ) -> Result<()> {
        let insert = "INSERT INTO changes (position, scope, name, edit, value, seen)
                      VALUES (coalesce(?1, (SELECT max(seq) + 1 FROM commits) * ?6 + ?7), ?2, ?3, ?4, ?5, coalesce(
                          (SELECT heads FROM forks WHERE scope = ?2 AND name = ?3),
                          (SELECT id FROM commits WHERE seq = (SELECT position / ?6 FROM changes
                              WHERE scope = ?2 AND name = ?3 ORDER BY position DESC LIMIT 1)),
                          ''))";
        let position = self.known_seq(seq).map(|seq| position(seq, index)).transpose()?;
        let scope = address.scope.to_string();
        self.sql.execute(
            insert,
            params![position, scope, address.name, edit.name(), edit.bytes(), POSITIONS_PER_COMMIT, index],
        )?;
        self.set_heads(address, &[])
    }

    /// A single head needs no row: it is the value's last change.
    pub(in crate::store) fn set_heads(&self, address: &Address, heads: &[CommitId]) -> Result<()> {
        let (scope, name) = (address.scope.to_string(), &address.name);
        self.sql.execute("DELETE FROM forks WHERE scope = ?1 AND name = ?2", params![scope, name])?;
        if heads.len() > 1 {
            let insert = "INSERT INTO forks (scope, name, heads) VALUES (?1, ?2, ?3)";
            self.sql.execute(insert, params![scope, name, text::join(heads, " ")])?;
        }
        Ok(())
    }

    /// For a commit that was [adopted](Self::adopt).
    pub fn insert_change(&self, seq: Seq, index: i64, change: &Change) -> Result<()> {
        let Change { address, edit, seen } = change;
        let insert =
            "INSERT INTO changes (position, scope, name, edit, seen, value) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        let (scope, seen) = (address.scope.to_string(), text::join(seen, " "));
        self.sql.execute(
            insert,
            params![position(seq, index)?, scope, address.name, edit.name(), seen, edit.bytes()],
        )
    }

    pub(in crate::store) fn insert_commit(&self, commit: &Commit) -> Result<()> {
        let insert = "INSERT INTO commits (seq, id, origin, at, actor, host, tree, branch, revision, verb, subject, undoes)
                      VALUES (coalesce(?1, (SELECT max(seq) + 1 FROM commits)), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)";
        let Commit { seq, id, origin, at, actor, host, tree, branch, revision, verb, subject, undoes } =
            commit;
        if let Some(log_end) = &mut self.cache.borrow_mut().log_end {
            (log_end.head, log_end.latest) = (log_end.head.max(*seq), log_end.latest.max(*id));
        }
        let (id, undoes) = (id.to_string(), text::join(undoes, " "));
        self.sql.execute(
            insert,
            params![
                self.known_seq(*seq),
                id,
                origin,
                at,
                actor,
                host,
                tree,
                branch,
                revision,
                verb,
                subject,
                undoes
            ],
        )
    }
}
