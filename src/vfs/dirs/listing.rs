//! Open directories. Who lists what is remembered, because that tells a recursive removal from a single unlink.

use crate::model::{Kind, Result};
use crate::platform::Thread;
use crate::tree::{self, Dir};
use crate::vfs::attrs;
use crate::vfs::dialect::Dialect;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::HandleId;
use crate::vfs::recent::activity::{DirListing, DirUse, OpenDir};

pub fn open(mount: &MountState, thread: Thread, dir: &Dir, dir_use: DirUse) -> Result<HandleId> {
    attrs::of_dir(mount, dir)?;
    let may_be_removal = matches!(dir, Dir::Root | Dir::Tasks) || dir.live_task().is_some();
    let process = may_be_removal.then(|| mount.callers.process(thread));
    let id = mount.files.next_id();
    mount.activity.lock().dirs.insert(id, OpenDir { dir: dir.clone(), process, listing: None, dir_use });
    Ok(id)
}

pub fn read(mount: &MountState, dialect: &dyn Dialect, id: HandleId, from_start: bool) -> Result<DirListing> {
    let open = mount.activity.lock().dirs.get(&id).cloned();
    let open = open.ok_or_else(|| Kind::Invalid.because("the directory is not open", "open it again"))?;
    if !from_start && let Some(kept) = open.listing {
        return Ok(kept);
    }
    let mut entries = mount.read_store(|reader| tree::list(reader, &open.dir))?;
    entries.retain(|(name, _)| dialect.is_listed(name));

    let now = mount.now();
    let mut activity = mount.activity.lock();
    if let Some(process) = &open.process {
        let recent = activity.of(process, now);
        recent.listed.insert(open.dir.to_string(), now);
        if !recent.hidden.is_empty() {
            entries.retain(|(name, _)| !recent.has_hidden(&format!("{}/{name}", open.dir), now));
        }
    }
    let listing = DirListing::new(entries);
    activity.dirs.entry(id).and_modify(|open| open.listing = Some(listing.clone()));
    Ok(listing)
}

pub fn close(mount: &MountState, id: HandleId) {
    mount.activity.lock().dirs.remove(&id);
}
