//! Open directories. Who lists what is remembered, because that distinguishes a recursive removal from a
//! single unlink.

use super::activity::{DirListing, OpenDir, is_recent};
use super::{HandleId, Vfs};
use crate::model::task::name;
use crate::model::{Kind, Result};
use crate::platform::Thread;
use crate::tree::{self, Dir, Node};

impl Vfs {
    pub fn open_dir(&self, thread: Thread, dir: &Dir) -> Result<HandleId> {
        self.attr(thread, &Node::Dir(dir.clone()), None)?;
        let matters = matches!(dir, Dir::Root | Dir::Tasks) || dir.live_task().is_some();
        let process = matters.then(|| self.process(thread));
        let id = self.handles.lock().next_id();
        self.activity
            .lock()
            .dirs
            .insert(id, OpenDir { dir: dir.clone(), process, listing: None, is_held: !self.is_nfs() });
        Ok(id)
    }

    /// The listing is taken at its start and kept, so one pass sees one state of the store.
    pub fn read_dir(&self, id: HandleId, from_start: bool) -> Result<DirListing> {
        let open = self
            .activity
            .lock()
            .dirs
            .get(&id)
            .map(|open| (open.dir.clone(), open.process.clone(), open.listing.clone()));
        let (dir, process, kept) =
            open.ok_or_else(|| Kind::Invalid.because("the directory is not open", "open it again"))?;
        if let Some(kept) = kept.filter(|_| !from_start) {
            return Ok(kept);
        }
        let mut entries = self.read_store(|reader| tree::list(reader, &dir))?;
        // macOS removes `._f` along with `f`, so `rm -r` would not find all that it had listed.
        entries.retain(|(name, _)| !(self.is_nfs() && name::is_finder_file(name)));
        let (mut activity, now) = (self.activity.lock(), self.now());
        if let Some(process) = &process {
            let recent = activity.of(process, now);
            recent.listed.insert(dir.to_string(), now);
            if !recent.hidden.is_empty() {
                entries.retain(|(name, _)| !is_recent(recent.hidden.get(&format!("{dir}/{name}")), now));
            }
        }
        let listing = DirListing::new(entries);
        activity.dirs.entry(id).and_modify(|open| open.listing = Some(listing.clone()));
        Ok(listing)
    }

    pub fn close_dir(&self, id: HandleId) {
        self.activity.lock().dirs.remove(&id);
    }
}
