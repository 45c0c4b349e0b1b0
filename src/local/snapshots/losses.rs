//! The losses that snapshots have shown.

use rusqlite::types::ValueRef;
use rusqlite::{Row, params};

use super::database::{Snapshots, json_in, paths_in, to_json, to_list};
use crate::model::Result;
use crate::model::time::Time;
use crate::model::work::Loss;

fn loss_in(row: &Row) -> rusqlite::Result<Loss> {
    Ok(Loss {
        snapshot: row.get("snapshot")?,
        noticed: row.get("noticed")?,
        at: Time(row.get("at")?),
        call: row.get("call")?,
        paths: paths_in(row, "paths")?,
        deleted_too: paths_in(row, "deleted_too")?,
        shelter: if row.get_ref("shelter")? == ValueRef::Null { None } else { json_in(row, "shelter")? },
    })
}

impl Snapshots {
    /// The latest first.
    pub fn losses(&self) -> Result<Vec<Loss>> {
        self.all("SELECT * FROM losses WHERE shelter IS NULL ORDER BY rowid DESC", [], loss_in)
    }

    /// The same for one work tree, with the work that went to a shelter.
    pub fn departures_from(&self, tree: &str) -> Result<Vec<Loss>> {
        let sql = "SELECT losses.* FROM losses JOIN snapshots ON id = snapshot WHERE tree = ? ORDER BY losses.rowid DESC";
        self.all(sql, [tree], loss_in)
    }

    /// The latest first.
    pub fn sheltered_work(&self) -> Result<Vec<Loss>> {
        self.all("SELECT * FROM losses WHERE shelter IS NOT NULL ORDER BY rowid DESC", [], loss_in)
    }

    /// For a shelter that is gone. Returns `false` if another process has noticed first.
    pub fn end_shelter(&self, sheltered: &Loss, instead: &[Loss]) -> Result<bool> {
        self.change(|| {
            let sql = "DELETE FROM losses WHERE snapshot = ? AND shelter = ?";
            if self.execute(sql, params![sheltered.snapshot, to_json(&sheltered.shelter)])? == 0 {
                return Ok(false);
            }
            instead.iter().try_for_each(|loss| self.add_loss(loss))?;
            Ok(true)
        })
    }

    pub(super) fn add_loss(&self, loss: &Loss) -> Result<()> {
        let Loss { snapshot, noticed, at, call, paths, deleted_too, shelter } = loss;
        let shelter = shelter.as_ref().map(to_json);
        let row = params![snapshot, noticed, at.0, call, to_list(paths), to_list(deleted_too), shelter];
        self.execute("INSERT INTO losses VALUES (?, ?, ?, ?, ?, ?, ?)", row).map(drop)
    }

    /// Changes every loss. One that is left with no path is deleted.
    pub(super) fn rewrite_losses(&self, change: impl Fn(&mut Loss)) -> Result<()> {
        let all = self.all("SELECT * FROM losses ORDER BY rowid", [], loss_in)?;
        self.execute("DELETE FROM losses", [])?;
        for mut loss in all {
            change(&mut loss);
            if !loss.paths.is_empty() || loss.shelter.is_some() {
                self.add_loss(&loss)?;
            }
        }
        Ok(())
    }
}
