//! Telling whether something was done in the caller's work tree, or on its machine.

use crate::model::Result;
use crate::model::history::change::Seq;
use crate::store::Reader;

impl Reader<'_> {
    /// Whether a claim or a change was made in the caller's work tree. A work tree of this machine that was moved
    /// or removed counts as any other.
    pub fn is_here(&self, origin: &str, host: &str, tree: &str) -> Result<bool> {
        if origin != self.origin()? {
            return Ok(false);
        }
        if self.place(host, tree) == self.own_place() {
            return Ok(true);
        }
        Ok(host == self.caller.host && self.machine().has_vanished(tree))
    }

    pub fn is_this_machine(&self, origin: &str, host: &str) -> Result<bool> {
        Ok(origin == self.origin()? && self.place(host, "") == self.place(&self.caller.host, ""))
    }

    /// Whether commit `seq` was made in the caller's work tree.
    pub fn was_written_here(&self, seq: Seq) -> Result<bool> {
        match self.commit(seq)? {
            Some(commit) => self.is_here(&commit.origin, &commit.host, &commit.tree),
            None => Ok(false),
        }
    }

    pub(in crate::store) fn own_place(&self) -> String {
        self.place(&self.caller.host, &self.caller.tree())
    }

    /// Identifies a work tree. A store on one machine ignores the host's name, because containers change it.
    pub(in crate::store) fn place(&self, host: &str, tree: &str) -> String {
        if self.database.engine.is_shared() { format!("{host}:{tree}") } else { tree.to_owned() }
    }
}
