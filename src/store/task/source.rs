//! The store as a [`TaskSource`]. Many tasks are read with one query, since on a server each query is a round trip.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::index::{GONE, task_at};
use crate::model::graph::{Graph, TaskSource};
use crate::model::task::field::Field;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId, text};
use crate::store::driver::{Row, ToParam};
use crate::store::read_cache::ReadCache;
use crate::store::{Reader, Stage};

/// How many tasks one statement is about.
pub(in crate::store) const AT_ONCE: usize = 256;

/// `?1, ?2, ?3`.
pub(in crate::store) fn placeholders(range: std::ops::RangeInclusive<usize>) -> String {
    text::join(range.map(|at| format!("?{at}")), ", ")
}

impl Reader<'_> {
    /// Runs a query in which `IDS` stands for these tasks' numbers.
    pub(in crate::store) fn query_among(
        &self,
        select: &str,
        ids: &[TaskId],
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        ids.chunks(AT_ONCE).try_for_each(|ids| {
            let params = Vec::from_iter(ids.iter().map(ToParam::to_param));
            self.sql.query(&select.replace("IDS", &placeholders(1..=ids.len())), &params, each)
        })
    }

    /// The outstanding tasks whose `field` names any of the targets.
    pub fn outstanding_linking_to(&self, targets: &[TaskId], field: Field) -> Result<Vec<TaskId>> {
        let (mut found, kind, stage) = (Vec::new(), field.name(), Stage::Outstanding.name());
        let select = format!(
            "SELECT source FROM links WHERE target IN (IDS) AND kind = '{kind}'
             AND (SELECT stage FROM tasks WHERE number = source) = '{stage}' ORDER BY source"
        );
        self.query_among(&select, targets, &mut |row| row.task(0).map(|id| found.push(id)))?;
        Ok(found)
    }

    /// As [`Graph::unmet_needs`]. A transaction that closes a whole chain looks at each ancestor once.
    pub fn unmet_needs(&self, task: &TaskIndexRow) -> Result<Vec<TaskId>> {
        let mut chain = HashSet::new();
        let mut next = Some(task.clone());
        while let Some(link) =
            next.filter(|link| !self.cache.borrow().unhindered.contains(&link.id) && chain.insert(link.id))
        {
            if !self.outstanding(&link.needs)?.is_empty() {
                return Graph::new(self).unmet_needs(task);
            }
            next = link.parent.map(|parent| self.task(parent)).transpose()?.flatten();
        }
        self.cache.borrow_mut().unhindered.extend(chain);
        Ok(Vec::new())
    }

    fn cached_children(&self, id: TaskId, with_closed: bool) -> Option<Vec<TaskId>> {
        let cache = self.cache.borrow();
        let children =
            cache.children.get(&id)?.iter().filter(|(_, is_outstanding)| with_closed || *is_outstanding);
        Some(children.map(|(child, _)| *child).collect())
    }
}

impl TaskSource for Reader<'_> {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, TaskIndexRow>>> {
        Ok(self.task(id)?.map(Cow::Owned))
    }

    fn children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        self.cached_children(id, true).map_or_else(|| self.linking_to(id, Field::Parent), Ok)
    }

    fn expect(&self, ids: &[TaskId]) -> Result<()> {
        // A depth-first walk begins at the end.
        let unknown = ids.iter().rev().filter(|id| !self.cache.borrow().children.contains_key(id));
        let ids = Vec::from_iter(unknown.take(ReadCache::MAX_TASKS / 2).copied());
        if ids.len() < 2 {
            return Ok(());
        }
        let select = format!("SELECT number, card FROM tasks WHERE number IN (IDS) AND stage <> '{GONE}'");
        self.query_among(&select, &ids, &mut |row| {
            self.cache.borrow_mut().keep_task(row.task(0)?, Some(task_at(row, 1)?));
            Ok(())
        })?;
        let mut children: HashMap<TaskId, Vec<(TaskId, bool)>> =
            ids.iter().map(|id| (*id, Vec::new())).collect();
        let select = format!(
            "SELECT target, source, (SELECT stage FROM tasks WHERE number = source) FROM links
             WHERE target IN (IDS) AND kind = '{}' ORDER BY source",
            Field::Parent.name()
        );
        let unique = Vec::from_iter(children.keys().copied());
        self.query_among(&select, &unique, &mut |row| {
            let is_outstanding = row.maybe_text(2)? == Some(Stage::Outstanding.name());
            children.entry(row.task(0)?).or_default().push((row.task(1)?, is_outstanding));
            Ok(())
        })?;
        self.cache.borrow_mut().children.extend(children);
        Ok(())
    }

    fn outstanding(&self, ids: &[TaskId]) -> Result<Vec<TaskId>> {
        let (mut found, mut unknown) = (HashSet::new(), Vec::new());
        for id in ids {
            match self.cache.borrow().tasks.get(id) {
                Some(task) => {
                    found.extend(task.as_ref().is_some_and(TaskIndexRow::is_outstanding).then_some(*id))
                }
                None => unknown.push(*id),
            }
        }
        self.query_among("SELECT number, stage FROM tasks WHERE number IN (IDS)", &unknown, &mut |row| {
            found.extend((row.text(1)? == Stage::Outstanding.name()).then_some(row.task(0)?));
            Ok(())
        })?;
        Ok(ids.iter().copied().filter(|id| found.contains(id)).collect())
    }

    fn outstanding_children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        self.cached_children(id, false).map_or_else(|| self.outstanding_linking_to(&[id], Field::Parent), Ok)
    }
}
