//! Reading about many things in as few round trips as about one.

use super::Reader;
use super::tx::Locking;
use crate::model::Result;

/// Bounds the answers that are held.
const AT_ONCE: usize = 1000;

impl Reader<'_> {
    /// Gives what `read` finds for each item, in order.
    ///
    /// On a server, `read` is stopped at its first query that has no answer yet, and run again once that of every item
    /// has been answered. So it must have no effect but its result.
    pub fn each<'i, I, T>(&self, items: &'i [I], read: impl Fn(&'i I) -> Result<T>) -> Result<Vec<T>> {
        if self.locking != Locking::Snapshot || !self.is_shared() || items.len() < 2 {
            return items.iter().map(read).collect();
        }
        let mut all = Vec::with_capacity(items.len());
        for items in items.chunks(AT_ONCE) {
            let mut results = Vec::from_iter(items.iter().map(|_| None));
            self.until_all_are_read(items.len(), &mut |place| results[place] = Some(read(&items[place])))?;
            for result in results.into_iter().flatten() {
                all.push(result?);
            }
        }
        Ok(all)
    }

    fn until_all_are_read(&self, count: usize, read: &mut dyn FnMut(usize)) -> Result<()> {
        let mut due = Vec::from_iter(0..count);
        loop {
            due.retain(|place| self.sql.deferring(&mut || read(*place)));
            if due.is_empty() {
                self.sql.forget_deferred();
                return Ok(());
            }
            self.sql.await_deferred()?;
        }
    }
}
