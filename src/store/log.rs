//! Commits and their changes.

use super::driver::{Row, params, required};
use super::{Reader, Tx};
use crate::model::change::{Cell, Change, Commit, CommitId, Edit, Scope, Seq};
use crate::model::merge::Step;
use crate::model::time::Time;
use crate::model::{Kind, Result, text};

/// Positions set aside for each commit's changes; see `schema.sql`.
pub(super) const ROOM: i64 = 1 << 24;

fn position(seq: Seq, index: i64) -> Result<i64> {
    let first = seq.checked_mul(ROOM).filter(|_| index < ROOM && seq < i64::MAX / ROOM / 2);
    first.map(|first| first + index).ok_or_else(|| {
        Kind::TooLarge
            .because("one transaction holds at most 16 million changes", "split the work into parts")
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

fn id_at(row: &dyn Row, column: usize) -> Result<CommitId> {
    required(CommitId::parse(row.text(column)?))
}

fn ids_at(row: &dyn Row, column: usize) -> Result<Vec<CommitId>> {
    row.text(column)?.split_whitespace().map(|id| required(CommitId::parse(id))).collect()
}

/// A scope in this column and a name in the next.
pub(super) fn cell_at(row: &dyn Row, column: usize) -> Result<Cell> {
    Ok(required(Scope::parse(row.text(column)?))?.cell(row.text(column + 1)?))
}

/// An edit's name in this column and its bytes in the next.
fn edit_at(row: &dyn Row, column: usize) -> Result<Edit> {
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

    pub fn changes(&self, seq: Seq) -> Result<Vec<Change>> {
        let select = "SELECT scope, name, edit, value, seen FROM changes
                      WHERE position >= ?1 AND position < ?2 ORDER BY position";
        self.sql.all(select, params![seq * ROOM, (seq + 1) * ROOM], |row| {
            Ok(Change { cell: cell_at(row, 0)?, edit: edit_at(row, 2)?, seen: ids_at(row, 4)? })
        })
    }

    /// The last thing that a commit did to a cell.
    pub fn edit_in(&self, seq: Seq, cell: &Cell) -> Result<Option<Edit>> {
        let select = "SELECT edit, value FROM changes WHERE scope = ?1 AND name = ?2 AND position >= ?3 AND position < ?4
                      ORDER BY position DESC LIMIT 1";
        let (from, to) = (seq * ROOM, (seq + 1) * ROOM);
        self.sql.first(select, params![cell.scope.to_string(), cell.name, from, to], |row| edit_at(row, 0))
    }

    pub fn is_logged(&self, cell: &Cell) -> Result<bool> {
        let select = "SELECT position FROM changes WHERE scope = ?1 AND name = ?2 LIMIT 1";
        Ok(self.sql.number(select, params![cell.scope.to_string(), cell.name])? > 0)
    }

    /// The cells that commits after `seq` changed.
    pub fn cells_changed_after(&self, seq: Seq) -> Result<Vec<Cell>> {
        let select = "SELECT scope, name FROM changes WHERE position >= ?1";
        let mut cells = self.sql.all(select, params![(seq + 1) * ROOM], |row| cell_at(row, 0))?;
        cells.sort();
        cells.dedup();
        Ok(cells)
    }

    /// Every change of a cell, in the order in which they fold.
    pub fn steps(&self, cell: &Cell) -> Result<Vec<Step>> {
        let select = "SELECT seq, id, at, edit, value, seen FROM changes JOIN commits ON seq = position / ?3
                      WHERE scope = ?1 AND name = ?2 ORDER BY position";
        let mut steps = self.sql.all(select, params![cell.scope.to_string(), cell.name, ROOM], |row| {
            let (seq, id, at) = (row.int(0)?, id_at(row, 1)?, Time(row.int(2)?));
            Ok(Step { seq, id, at, edit: edit_at(row, 3)?, seen: ids_at(row, 5)? })
        })?;
        steps.sort_by_key(|step| step.id);
        Ok(steps)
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
    /// Logs a change made here. It has seen the cell's heads, and supersedes them.
    pub(super) fn insert_latest_change(&self, seq: Seq, index: i64, cell: &Cell, edit: &Edit) -> Result<()> {
        let insert = "INSERT INTO changes (position, scope, name, edit, value, seen)
                      VALUES (?1, ?2, ?3, ?4, ?5, coalesce(
                          (SELECT heads FROM forks WHERE scope = ?2 AND name = ?3),
                          (SELECT id FROM commits WHERE seq = (SELECT position / ?6 FROM changes
                              WHERE scope = ?2 AND name = ?3 ORDER BY position DESC LIMIT 1)),
                          ''))";
        let (position, scope) = (position(seq, index)?, cell.scope.to_string());
        self.sql.execute(insert, params![position, scope, cell.name, edit.name(), edit.bytes(), ROOM])?;
        self.set_heads(cell, &[])
    }

    /// A single head needs no row: it is the cell's last change.
    pub(super) fn set_heads(&self, cell: &Cell, heads: &[CommitId]) -> Result<()> {
        let (scope, name) = (cell.scope.to_string(), &cell.name);
        self.sql.execute("DELETE FROM forks WHERE scope = ?1 AND name = ?2", params![scope, name])?;
        if heads.len() > 1 {
            let insert = "INSERT INTO forks (scope, name, heads) VALUES (?1, ?2, ?3)";
            self.sql.execute(insert, params![scope, name, text::join(heads, " ")])?;
        }
        Ok(())
    }

    pub(super) fn insert_change(&self, seq: Seq, index: i64, change: &Change) -> Result<()> {
        let Change { cell, edit, seen } = change;
        let insert =
            "INSERT INTO changes (position, scope, name, edit, seen, value) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        let (scope, seen) = (cell.scope.to_string(), text::join(seen, " "));
        self.sql.execute(
            insert,
            params![position(seq, index)?, scope, cell.name, edit.name(), seen, edit.bytes()],
        )
    }

    pub(super) fn insert_commit(&self, commit: &Commit) -> Result<()> {
        let insert = "INSERT INTO commits (seq, id, origin, at, actor, host, tree, branch, revision, verb, subject, undoes)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)";
        let Commit { seq, id, origin, at, actor, host, tree, branch, revision, verb, subject, undoes } =
            commit;
        if let Some(tip) = &mut self.memo.borrow_mut().tip {
            (tip.head, tip.latest) = (tip.head.max(*seq), tip.latest.max(*id));
        }
        let (id, undoes) = (id.to_string(), text::join(undoes, " "));
        self.sql.execute(
            insert,
            params![seq, id, origin, at, actor, host, tree, branch, revision, verb, subject, undoes],
        )
    }
}
