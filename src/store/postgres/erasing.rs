//! Getting deleted rows out of the server's files, and out of the samples that it keeps for its planner.

use std::time::{Duration, Instant};

use crate::model::{Kind, Result, text};
use crate::store::driver::{Connection, Durability, params};

const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(10);
/// With nothing that old to trim, it only rewrites the files.
const AGAIN: &str = "`crumbfs gc --older-than 9999d`";

/// The columns that can hold what a user wrote, by table.
const COLUMNS: [(&str, &[&str]); 9] = [
    ("commits", &["subject TEXT"]),
    ("changes", &["name TEXT", "value BLOB"]),
    ("cells", &["name TEXT", "value BLOB"]),
    ("forks", &["name TEXT"]),
    ("tasks", &["alias TEXT", "card TEXT"]),
    ("search_texts", &["name TEXT", "value BLOB"]),
    ("search_grams", &[]),
    ("scratch", &["name TEXT", "value BLOB"]),
    ("problems", &["path TEXT", "cause TEXT", "fix TEXT", "draft BLOB"]),
];

/// For each table, a statement that ends the sampling of those columns. To set a column's type drops its samples.
pub fn without_samples() -> impl Iterator<Item = String> {
    COLUMNS.iter().filter(|(_, columns)| !columns.is_empty()).map(|(table, columns)| {
        let columns = columns.iter().filter_map(|column| column.split_once(' '));
        let steps =
            columns.map(|(name, kind)| format!("ALTER {name} SET STATISTICS 0, ALTER {name} TYPE {kind}"));
        format!("ALTER TABLE {table} {}", text::join(steps, ", "))
    })
}

/// `vacuum` runs a statement outside any transaction.
pub fn rewrite_tables(sql: &dyn Connection, schema: &str, vacuum: impl Fn(&str) -> Result<()>) -> Result<()> {
    let unfinished = |kind: Kind, why: &str, fix: String| {
        kind.because(
            format!("what was erased is gone from the store, but stays in the server's files, {why}"),
            fix,
        )
    };
    // Unlike a vacuum, these fail for a role that does not own the table, and do not wait for a lock for ever.
    for statement in without_samples() {
        sql.begin_write(Durability::Synced, Instant::now())?;
        sql.change_schema(&statement).and_then(|()| sql.control("COMMIT")).map_err(|error| {
            match error.kind {
                Kind::Forbidden => unfinished(
                    error.kind,
                    "which only their owner may rewrite",
                    format!("have the owner run {AGAIN}"),
                ),
                Kind::Locked => unfinished(
                    error.kind,
                    "which another session has locked",
                    format!("when it ends, run {AGAIN}"),
                ),
                _ => error,
            }
        })?;
    }
    if !have_older_snapshots_ended(sql)? {
        return Err(unfinished(
            Kind::Busy,
            "because an older transaction is still open",
            format!("when it ends, run {AGAIN}"),
        ));
    }
    vacuum(&format!(
        "VACUUM FULL {}",
        text::join(COLUMNS.map(|(table, _)| format!("\"{schema}\".{table}")), ", ")
    ))
}

/// A vacuum keeps each row that some transaction could still see.
fn have_older_snapshots_ended(sql: &dyn Connection) -> Result<bool> {
    let now = sql.number("SELECT txid_current() % 4294967296", params![])?.to_string();
    let select = "SELECT count(*) FROM pg_catalog.pg_stat_activity
                  WHERE pid <> pg_backend_pid() AND backend_type IS DISTINCT FROM 'autovacuum worker' AND greatest(
                      age(backend_xid), CASE WHEN coalesce(datname, current_database()) = current_database() THEN age(backend_xmin) END
                  ) > age(CAST(?1 AS xid))";
    let deadline = Instant::now() + SNAPSHOT_PATIENCE;
    while sql.number(select, params![now])? > 0 {
        if Instant::now() > deadline {
            return Ok(false);
        }
        std::thread::sleep(SNAPSHOT_PATIENCE / 200);
    }
    Ok(true)
}
