//! Writing ahead of a server's write lock, so that the lock is held for no round trip.
//!
//! The transaction reads with no lock, and keeps its writes. Then the lock, checks that what it relied on is unchanged,
//! the writes and the commit are sent together. If a check fails, the server saves none of it.
//!
//! Its reads do not see its own writes, and its commit's seq is not known until the end. So only code that was written
//! for this may run in it.

use super::check_committed;
use crate::model::caller::Caller;
use crate::model::history::change::Scope;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::store::driver::{Durability, Param, Reads, ToParam, params};
use crate::store::history::log::POSITIONS_PER_COMMIT;
use crate::store::tx::Locking;
use crate::store::{Reader, Store, Tx};

const TRIES: usize = 3;

type Read<'f> = &'f dyn Fn(&Reader) -> Result<()>;

impl Store {
    /// Runs `write` ahead of the lock. `None` means that nothing was saved and the caller must use an
    /// ordinary [`write`](Self::write): the store is not on a server, or `write` gave `None` or kept failing.
    /// A [`Kind::NoneReady`] error is returned with no retry. A transaction that changes the log is synced to
    /// disk.
    pub fn write_ahead<T>(
        &self,
        caller: &Caller,
        reads: Reads,
        mut write: impl FnMut(&mut Tx) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let database = &self.database;
        for _ in (0..TRIES).filter(|_| database.engine.is_shared()) {
            tracing::trace!("write transaction, ahead of the lock");
            let idle = database.idle.lock().pop();
            let (connection, ()) = database.begin(idle, |connection| connection.begin_ahead(reads))?;
            let mut tx = Tx::new(Reader::new(database, &*connection, caller, Locking::Ahead));
            let prepared =
                write(&mut tx).and_then(|value| value.map(|value| Ok((value, tx.finish()?))).transpose());
            drop(tx);
            let failure = match prepared {
                Ok(Some((_, Some(_)))) if reads == Reads::Snapshot => None,
                Ok(Some((value, commit_id))) => {
                    let durability = commit_id.map_or(Durability::Unsynced, |_| Durability::Synced);
                    match (connection.commit_ahead(durability), commit_id) {
                        (Ok(()), _) => {
                            database.keep(connection);
                            return Ok(Some(value));
                        }
                        (Err(error), Some(id)) if connection.is_broken() => {
                            return check_committed(database, caller, id, error).map(|()| Some(value));
                        }
                        (Err(error), _) => Some(error),
                    }
                }
                Ok(None) => None,
                Err(error) => Some(error),
            };
            if !connection.is_broken() && connection.roll_back("ROLLBACK").is_ok() {
                database.keep(connection);
            }
            match failure {
                Some(error) if error.kind == Kind::NoneReady => return Err(error),
                // A snapshot gives way at once, so it has not waited yet.
                Some(error) if error.kind == Kind::Locked && reads == Reads::Snapshot => break,
                Some(error) if error.kind == Kind::Locked && !database.is_long_write_running() => {
                    return Err(error);
                }
                Some(error) if error.kind != Kind::Locked => {}
                _ => break,
            }
        }
        Ok(None)
    }
}

impl Reader<'_> {
    /// On a server, sends the queries of `reads` in one round trip, so that repeating them afterwards is
    /// free. During this call each query returns no rows, and errors are ignored.
    pub fn prefetch(&self, reads: &[Read]) {
        self.sql.prefetch(&mut || {
            let blind = self.for_caller(&self.caller);
            reads.iter().for_each(|read| drop(read(&blind)));
        });
    }

    /// The first of these tasks that is still free, and that no other transaction has picked. This only keeps rivals
    /// apart, as `SKIP LOCKED` would. A lock on the row would deadlock with a writer who has the write lock.
    pub fn pick(&self, candidates: &[TaskId]) -> Result<Option<TaskId>> {
        let select = format!(
            "SELECT number FROM (SELECT number FROM queue WHERE number IN ({}) AND lease IS NULL AND ready_from + 0 <= ?1
             ORDER BY priority + 0, is_unsequenced, sequence, number OFFSET 0) AS free
             WHERE pg_try_advisory_xact_lock(hashtextextended(current_schema(), number)) LIMIT 1",
            text::join(candidates, ", ")
        );
        self.sql.first(&select, params![self.now], |row| row.task(0))
    }

    /// Call it before the task is read. The commit then fails if the task, its standing, the caller's sessions or the
    /// store's format have changed.
    pub fn rely_on(&self, id: TaskId) -> Result<()> {
        let sessions = self.caller.session.as_ref().map_or(&[][..], |session| &session.acts_for);
        let (names, scope) = (text::join(sessions, " "), Scope::Task(id).to_string());
        let newer = (self.head()? + 1) * POSITIONS_PER_COMMIT;
        let facts = "(SELECT concat(queue, (SELECT value FROM meta WHERE name = 'format'),
                          (SELECT string_agg(details, '' ORDER BY name) FROM sessions WHERE name = ANY (string_to_array(?2, ' '))))
                      FROM queue WHERE number = ?1 AND NOT EXISTS (SELECT 1 FROM changes WHERE scope = ?3 AND position + 0 >= ?4))";
        let known: [Param; 4] = [id.to_param(), names.to_param(), scope.to_param(), newer.to_param()];
        let now = self
            .sql
            .first(&format!("SELECT {facts}"), &known, |row| Ok(row.maybe_text(0)?.map(str::to_owned)))?;
        let now = now.flatten().ok_or_else(|| overtaken(id))?;
        sessions.iter().try_for_each(|name| self.lock_session(name))?;
        // Plain SQL has no other way to fail on purpose.
        self.sql.execute(
            &format!("SELECT 1 / count(*) WHERE {facts} = ?5"),
            &[&known[..], &[now.to_param()]].concat(),
        )
    }

    /// Fails unless the task is ready and unclaimed.
    pub fn check_free(&self, id: TaskId) -> Result<()> {
        self.queue_rows(&[id])?
            .get(&id)
            .filter(|row| row.is_free_at(self.now))
            .map(drop)
            .ok_or_else(|| overtaken(id))
    }
}

fn overtaken(id: TaskId) -> Error {
    Kind::Busy.because(format!("task {id} has just changed"), "try again")
}
