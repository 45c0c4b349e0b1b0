//! Questions about the outstanding tasks.

use super::row::{QueueRow, Totals, queue_columns};
use crate::model::graph::Graph;
use crate::model::graph::standing::{DisplayStatus, Standing};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::{Span, Time};
use crate::model::{Result, TaskId};
use crate::store::driver::{Param, Row, params, required};
use crate::store::task::index::task_at;
use crate::store::{Reader, Stage};

macro_rules! select_queued {
    ($rest:literal) => {
        concat!(
            "SELECT ",
            queue_columns!(),
            ", (SELECT card FROM tasks WHERE tasks.number = queue.number) FROM queue ",
            $rest
        )
    };
}

/// An outstanding task.
pub struct Queued {
    pub task: TaskIndexRow,
    pub standing: Standing,
}

/// Where an outstanding task stands on the board.
pub struct QueuePlace {
    pub id: TaskId,
    pub status: DisplayStatus,
    pub has_outstanding_children: bool,
    order: [i64; 3],
}

impl Reader<'_> {
    /// Those of the wanted tasks, in the order of `ready`. It parses none of them.
    pub fn queue_places(&self, is_wanted: impl Fn(TaskId) -> bool) -> Result<Vec<QueuePlace>> {
        let select =
            "SELECT number, CASE WHEN deferred_until > ?1 THEN 'paused' ELSE status END, children_wait,
                      priority, is_unsequenced, sequence FROM queue";
        let mut places = Vec::new();
        self.sql.query(select, params![self.now], &mut |row| {
            let id = row.task(0)?;
            if is_wanted(id) {
                places.push(QueuePlace {
                    id,
                    status: required(row.text(1)?.parse().ok())?,
                    has_outstanding_children: row.maybe_int(2)?.is_some(),
                    order: [row.int(3)?, row.int(4)?, row.int(5)?],
                });
            }
            Ok(())
        })?;
        places.sort_by_key(|place| (place.order, place.id));
        Ok(places)
    }

    /// What the queue should hold.
    fn worked_out_queue(&self) -> Result<Vec<(QueueRow, TaskIndexRow)>> {
        let tasks = self.outstanding_tasks()?;
        let graph = Graph::new(&tasks);
        let rows = tasks.tasks().iter().map(|task| Ok(QueueRow::new(task, graph.standing(task)?)));
        Ok(rows.collect::<Result<Vec<_>>>()?.into_iter().zip(tasks.into_tasks()).collect())
    }

    fn queued(&self, select: &str, params: &[Param]) -> Result<Vec<Queued>> {
        self.update_queue()?;
        self.sql.all(select, params, |row| {
            Ok(Queued { task: task_at(row, QueueRow::COLUMNS)?, standing: QueueRow::read(row)?.standing })
        })
    }

    /// The ready tasks that nobody holds, best first. It reads `expected` of them at once, and more as they are needed.
    pub fn free_tasks(&self, expected: usize) -> impl Iterator<Item = Result<Queued>> {
        let select = select_queued!(
            "WHERE ready_from IS NOT NULL AND lease IS NULL AND ready_from <= ?1
             AND (priority, is_unsequenced, sequence, number) > (?2, ?3, ?4, ?5)
             ORDER BY priority, is_unsequenced, sequence, number LIMIT ?6"
        );
        let (mut after, mut size) = (Some([-1, 0, 0, 0]), expected.clamp(1, 1000));
        let mut read_page = move |[priority, is_unsequenced, sequence, number]: [i64; 4]| {
            let (now, limit) = (self.now, size as i64);
            let params = params![now, priority, is_unsequenced, sequence, number, limit];
            let page = self.queued(select, params)?;
            let last = page.last().filter(|_| page.len() == size);
            let next = last.map(|Queued { task, .. }| {
                [
                    task.priority.into(),
                    task.sequence.is_none().into(),
                    task.sequence.unwrap_or(0),
                    task.id.get() as i64,
                ]
            });
            size = (size * 8).min(1000);
            Ok((page, next))
        };
        let pages = std::iter::from_fn(move || {
            Some(read_page(after.take()?).map_or_else(
                |error| vec![Err(error)],
                |(page, next)| {
                    after = next;
                    page.into_iter().map(Ok).collect()
                },
            ))
        });
        pages.flatten()
    }

    /// The claimed tasks that would be ready if their claims had lapsed. Most of those whose leases still run
    /// are left out, but the caller must check each one. A run's claim lapses as its worker ends.
    pub fn maybe_lapsed(&self, default_lease: Span) -> Result<Vec<Queued>> {
        let select = select_queued!(
            "WHERE is_watched = 1 AND lease IS NOT NULL AND ready_from + 0 <= ?1 AND NOT EXISTS
             (SELECT 1 FROM claims WHERE task = queue.number AND is_current = 1 AND name NOT LIKE 'run-%'
              AND renewed + 1000 * coalesce(nullif(lease, 0), ?2) > ?1)"
        );
        self.queued(select, params![self.now, i64::from(default_lease.0)])
    }

    /// The tasks that are held, in progress or blocked, and the epics with no outstanding child. In the roster's order.
    pub fn watched_tasks(&self) -> Result<Vec<TaskIndexRow>> {
        let watched = self.queued(select_queued!("WHERE is_watched = 1"), params![])?;
        let mut tasks = Vec::from_iter(watched.into_iter().map(|queued| queued.task));
        tasks.sort_by_key(TaskIndexRow::roster_order);
        Ok(tasks)
    }

    /// The tasks that are in progress with no holder, in order of number.
    pub fn started_without_claim(&self) -> Result<Vec<TaskIndexRow>> {
        let watched = self.queued(select_queued!("WHERE is_watched = 1 AND lease IS NULL"), params![])?;
        let mut tasks = Vec::from_iter(watched.into_iter().map(|queued| queued.task));
        tasks.retain(|task| task.state.status == Status::InProgress);
        tasks.sort_by_key(|task| task.id);
        Ok(tasks)
    }

    /// The first tasks that are shown with this status, in the order of `ready`.
    pub fn first_with_status(&self, status: DisplayStatus, limit: usize) -> Result<Vec<TaskId>> {
        let select =
            "SELECT number FROM queue WHERE CASE WHEN deferred_until > ?2 THEN 'paused' ELSE status END = ?1
                      ORDER BY priority, is_unsequenced, sequence, number LIMIT ?3";
        self.sql.all(select, params![status.name(), self.now, limit as i64], |row| row.task(0))
    }

    /// The same for the tasks that have outstanding children.
    pub fn first_parents(&self, limit: usize) -> Result<Vec<TaskId>> {
        let select = "SELECT number FROM queue WHERE children_wait IS NOT NULL
                      ORDER BY priority, is_unsequenced, sequence, number LIMIT ?1";
        self.sql.all(select, params![limit as i64], |row| row.task(0))
    }

    pub fn totals(&self) -> Result<Totals> {
        self.update_queue()?;
        let select = "SELECT open, in_progress, waiting, blocked, paused, minutes, unestimated, ready -
                      (SELECT count(*) FROM queue WHERE ready_from > 0 AND lease IS NULL AND ready_from > ?1)
                      FROM queue_totals WHERE id = 1";
        let mut totals = required(self.sql.first(select, params![self.now], |row| {
            let [open, in_progress, waiting, blocked, paused, minutes, unestimated, ready] = [
                row.int(0)?,
                row.int(1)?,
                row.int(2)?,
                row.int(3)?,
                row.int(4)?,
                row.int(5)?,
                row.int(6)?,
                row.int(7)?,
            ];
            Ok(Totals { open, in_progress, waiting, blocked, paused, ready, minutes, unestimated })
        })?)?;
        let deferred = "SELECT status, count(*) FROM queue WHERE deferred_until > ?1 GROUP BY status";
        self.sql.query(deferred, params![self.now], &mut |row| {
            totals.add_status(required(row.text(0)?.parse().ok())?, -row.int(1)?);
            row.int(1).map(|count| totals.paused += count)
        })?;
        Ok(totals)
    }

    /// Differs between two snapshots whenever a task's index row does, or a deferral has run out between them.
    pub fn queue_version(&self) -> Result<(i64, Option<Time>)> {
        let select = "SELECT revision, (SELECT min(deferred_until) FROM queue WHERE deferred_until > ?1)
                      FROM queue_totals WHERE id = 1";
        let read = |row: &dyn Row| Ok((row.int(0)?, row.maybe_int(1)?.map(Time)));
        self.update_queue()?;
        required(self.sql.first(select, params![self.now], read)?)
    }

    /// The tasks whose rows in the queue are wrong, and whether its totals are.
    pub(in crate::store) fn queue_mismatches(&self) -> Result<(Vec<TaskId>, bool)> {
        self.update_queue()?;
        let orphans = "SELECT number FROM queue WHERE NOT EXISTS
                       (SELECT 1 FROM tasks WHERE tasks.number = queue.number AND stage = 'outstanding')";
        let (mut wrong, mut totals) =
            (self.sql.all(orphans, params![], |row| row.task(0))?, Totals::default());
        let stored = self.queue_rows(&self.ids(&[Stage::Outstanding])?)?;
        for (row, task) in self.worked_out_queue()? {
            totals.add(&row, self.now, 1);
            wrong.extend((stored.get(&task.id) != Some(&row)).then_some(task.id));
        }
        Ok((wrong, totals != self.totals()?))
    }
}
