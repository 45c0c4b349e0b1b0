//! The client reads only as far as the size that it was last given, and drops its cache when a size or a time
//! changes. So while a file is open, its attributes and its content come from one snapshot.

use crate::model::Result;
use crate::model::time::{Span, Time};
use crate::tree::Node;
use crate::vfs::handle::{Handle, HandleState};
use crate::vfs::snapshot::part;
use crate::vfs::{Attr, Vfs};

/// A snapshot that was read this recently may have a reader in the middle of it. That reader gets this long to finish.
const IN_USE: Span = Span(1);

impl Vfs {
    /// The attributes to give the client for an inode, in place of the `current` ones.
    pub fn attr_for_client(&self, node: &Node, inode: u64, current: Attr) -> Attr {
        match node {
            _ if !self.is_nfs() => current,
            Node::File(file) if self.emptied.lock().contains_key(file) => Attr { size: 0, ..current },
            Node::File(_) => self
                .shared_handle(inode)
                .map_or(current, |handle| self.show(&handle, &mut handle.state.lock(), current)),
            // A listing is cached until this moves, and not all that changes one is in the log.
            _ => Attr { mtime: current.mtime.max(Time(self.now().0 / 1000 * 1000)), ..current },
        }
    }

    /// The client has one cache for an inode, whichever of its handles it names.
    fn shared_handle(&self, inode: u64) -> Option<Handle> {
        let handles = self.handles_where(|handle| handle.identity.inode == inode);
        let being_written = handles.iter().find(|(_, handle)| handle.state.lock().dirty_since.is_some());
        being_written.or(handles.first()).map(|(_, handle)| handle.clone())
    }

    pub(super) fn show(&self, handle: &Handle, state: &mut HandleState, current: Attr) -> Attr {
        if let Some(mtime) = state.dirty_since {
            return Attr { size: state.draft.bytes().len() as u64, mtime };
        }
        let now = self.now();
        let kept = state.snapshot.as_ref().filter(|_| state.nfs.mtime.is_some());
        if (kept.is_none() || state.nfs.mtime != Some(current.mtime))
            && let Ok(fresh) = self.snapshot(&handle.runner, &handle.file)
        {
            let has_waited = state.nfs.used.min(*state.nfs.outdated.get_or_insert(now)).plus(IN_USE) <= now;
            if kept.is_none_or(|kept| has_waited || fresh.bytes.starts_with(&kept.bytes)) {
                state.snapshot = Some(fresh);
                (state.nfs.mtime, state.nfs.used, state.nfs.outdated) = (Some(current.mtime), now, None);
            }
        }
        let size = state.snapshot.as_ref().map_or(current.size as usize, |snapshot| snapshot.bytes.len());
        state.nfs.note_size(size);
        Attr { size: size as u64, mtime: state.nfs.mtime.unwrap_or(current.mtime) }
    }

    pub(in crate::vfs) fn read_for_nfs(&self, named: Handle, offset: usize, size: usize) -> Result<Vec<u8>> {
        let handle = self.shared_handle(named.identity.inode).unwrap_or(named);
        let mut state = handle.state.lock();
        if state.dirty_since.is_some() {
            return Ok(part(&[state.draft.bytes()], offset, size));
        }
        let snapshot =
            state.snapshot.take().map_or_else(|| self.snapshot(&handle.runner, &handle.file), Ok)?;
        if let Some(user) = &handle.copy_user {
            self.remember_read(user, snapshot.bytes.clone());
        }
        state.nfs.used = self.now();
        Ok(part(&[&state.snapshot.insert(snapshot).bytes], offset, size))
    }
}
