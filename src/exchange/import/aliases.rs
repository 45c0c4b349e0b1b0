//! Making a source's ids into aliases.

use std::collections::HashSet;

use super::again::earlier::Earlier;
use super::batch::{Batch, Ids, Issue};
use crate::exchange::source::source_of;
use crate::model::task::id::{TaskRef, is_alias_char};
use crate::model::task::record::ALIAS;
use crate::model::{Result, TaskId, text};
use crate::store::{Reader, Tx};

pub struct Aliases<'b> {
    batch: &'b Batch,
    /// The tasks that earlier imports made from this source.
    own: HashSet<TaskId>,
    /// Whether every alias begins with the batch's prefix, because other tasks have some of its ids.
    pub is_prefixed: bool,
}

impl<'b> Aliases<'b> {
    pub fn new(reader: &Reader, batch: &'b Batch, tasks: &[&Earlier]) -> Result<Self> {
        let own = tasks.iter().map(|earlier| earlier.task.id).collect();
        let mut aliases = Self { batch, own, is_prefixed: false };
        let mut named =
            tasks.iter().map(|earlier| &earlier.details).filter(|details| is_alias(&tidy(&details.id)));
        aliases.is_prefixed =
            named.next().is_some_and(|first| first.alias == Some(aliases.prefixed(&first.id)));
        for issue in batch.issues.iter().filter(|_| tasks.is_empty()) {
            aliases.is_prefixed =
                aliases.is_prefixed || aliases.belongs_elsewhere(reader, &tidy(&issue.id))?;
        }
        Ok(aliases)
    }

    /// Frees the aliases of items whose ids have changed or gone to a new item, and returns those tasks. A task that
    /// has left the plan gives way too. An alias that was chosen here is never touched.
    pub fn free_shifted(
        &self,
        tx: &mut Tx,
        pairs: &[Option<&Earlier>],
        absent: &[&Earlier],
    ) -> Result<HashSet<TaskId>> {
        let has_given_alias = |earlier: &Earlier| earlier.task.alias == earlier.details.alias;
        let (mut shifted, mut new_ids) = (HashSet::new(), HashSet::new());
        for (issue, earlier) in self.batch.issues.iter().zip(pairs) {
            let id = issue.id.to_lowercase();
            let Some(earlier) = earlier else {
                new_ids.extend((!id.is_empty()).then_some(id));
                continue;
            };
            if has_given_alias(earlier) && (earlier.details.id.to_lowercase() != id || new_ids.contains(&id))
            {
                set(tx, earlier.task.id, None)?;
                shifted.insert(earlier.task.id);
            }
        }
        let ids: HashSet<String> = self.batch.issues.iter().map(|issue| issue.id.to_lowercase()).collect();
        for earlier in absent.iter().filter(|earlier| ids.contains(&earlier.details.id.to_lowercase())) {
            if let Some(alias) = earlier.task.alias.as_ref().filter(|_| has_given_alias(earlier)) {
                set(tx, earlier.task.id, Some(unused(tx, format!("{alias}-old"))?))?;
            }
        }
        Ok(shifted)
    }

    /// `name` is the item's id, made unique in the batch. Returns the alias, and whether it will surprise.
    pub fn give(&self, tx: &mut Tx, id: TaskId, issue: &Issue, name: &str) -> Result<Option<(String, bool)>> {
        if issue.id.is_empty() {
            return Ok(None);
        }
        let is_plan = self.batch.format.ids == Ids::Shifting;
        let (bare, prefixed) = (tidy(name), self.prefixed(name));
        let is_prefix_expected = self.is_prefixed || is_plan && !is_alias(&bare);
        let alias = match is_prefix_expected || self.belongs_elsewhere(tx, &bare)? {
            true => unused(tx, prefixed.clone())?,
            false if is_alias(&bare) => unused(tx, bare)?,
            false => unused(tx, format!("id-{bare}"))?,
        };
        set(tx, id, Some(alias.clone()))?;
        let is_surprise = alias != if is_prefix_expected { &prefixed } else { name };
        Ok(Some((alias, is_surprise)))
    }

    pub fn prefixed(&self, id: &str) -> String {
        let prefix = text::slug(&self.batch.prefix, 30);
        format!("{}-{}", if prefix.is_empty() { "plan" } else { &prefix }, tidy(id))
    }

    fn belongs_elsewhere(&self, reader: &Reader, alias: &str) -> Result<bool> {
        for task in reader.aliased(alias)?.iter().filter(|task| !self.own.contains(&task.id)) {
            if self.batch.format.ids == Ids::Shifting || source_of(&reader.record(task.id)?).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn tidy(id: &str) -> String {
    text::shorten(id, 200).chars().map(|c| if is_alias_char(c) { c } else { '-' }).collect()
}

fn is_alias(name: &str) -> bool {
    matches!(TaskRef::parse(name), Ok(TaskRef::Alias(_)))
}

fn unused(reader: &Reader, mut alias: String) -> Result<String> {
    while reader.aliased(&alias)?.iter().any(|task| !task.state.archived) {
        alias.push('+');
    }
    Ok(alias)
}

fn set(tx: &mut Tx, id: TaskId, alias: Option<String>) -> Result<()> {
    let before = tx.record(id)?;
    let mut after = before.clone();
    after.set(ALIAS, alias);
    tx.apply_record(&before, &after)
}
