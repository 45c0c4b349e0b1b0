//! The locks that this mount's callers hold.
//!
//! Each file of the tree has a region of one empty file on the disk, and its locks are taken there. So the kernel
//! keeps the rules, all mounts on this machine exclude each other, and the locks of a mount that dies end with it.

use std::collections::HashMap;
use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::model::{Error, Result};
use crate::platform::{ByteLocks, LockKind, Pid};
use crate::vfs::open::handle::{Handle, HandleId};

/// The last offset in a region. It stands for all later ones too.
const REGION_END: i64 = u32::MAX as i64;

#[derive(Clone, Debug)]
pub struct LockRequest {
    pub handle: HandleId,
    /// The kernel's id for the process, or for the open file, that the lock belongs to.
    pub owner: u64,
    /// `None` for `flock`, whose locks never conflict with those of `fcntl`.
    pub range: Option<RangeInclusive<u64>>,
    /// `None` unlocks.
    pub kind: Option<LockKind>,
}

impl LockRequest {
    pub fn is_flock(&self) -> bool {
        self.range.is_none()
    }

    pub fn is_unlock(&self) -> bool {
        self.kind.is_none()
    }

    fn region_of(&self, path: &str) -> i64 {
        // FNV-1a, because every mount must find the same region.
        let name = path.bytes().chain([u8::from(self.is_flock())]);
        let hash =
            name.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        i64::from(hash >> 2) << 32
    }

    fn range_in(&self, region: i64) -> RangeInclusive<i64> {
        let place = |offset: u64| region + offset.min(REGION_END as u64) as i64;
        self.range
            .as_ref()
            .map_or(region..=region + REGION_END, |range| place(*range.start())..=place(*range.end()))
    }
}

pub struct LockInTheWay {
    pub range: RangeInclusive<u64>,
    pub kind: LockKind,
    /// Known for a lock that was taken through this mount.
    pub pid: Option<Pid>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    owner: u64,
    inode: u64,
    is_flock: bool,
}

impl Key {
    fn new(handle: &Handle, owner: u64, is_flock: bool) -> Self {
        Self { owner, inode: handle.identity.inode, is_flock }
    }
}

struct Held {
    locks: ByteLocks,
    /// Where the file's region starts.
    region: i64,
    last: LockRequest,
    pid: Option<Pid>,
}

pub struct Locks {
    file: PathBuf,
    held: Mutex<HashMap<Key, Held>>,
    released: Condvar,
}

impl Locks {
    pub fn new(file: PathBuf) -> Self {
        Self { file, held: Mutex::default(), released: Condvar::new() }
    }

    pub fn is_held(&self, handle: &Handle, owner: u64, is_flock: bool) -> bool {
        self.held.lock().contains_key(&Key::new(handle, owner, is_flock))
    }

    /// Returns `false` if another lock is in the way.
    pub fn set(&self, handle: &Handle, request: &LockRequest, pid: Option<Pid>) -> Result<bool> {
        let key = Key::new(handle, request.owner, request.is_flock());
        let mut all = self.held.lock();
        let was_held = all.contains_key(&key);
        let held = match all.remove(&key) {
            Some(held) => held,
            None => self.open(handle, request)?,
        };
        let is_set =
            held.locks.set(&request.range_in(held.region), request.kind).map_err(|error| self.failed(&error));
        let has_new_lock = !request.is_unlock() && is_set == Ok(true);
        // Like the kernel's, a `flock` that must wait gives up the lock that it had. Two could otherwise wait for ever.
        let may_have_other_ranges = was_held && !key.is_flock;
        if has_new_lock || may_have_other_ranges {
            all.insert(key, Held { last: request.clone(), pid, ..held });
        }
        if was_held {
            self.released.notify_all();
        }
        is_set
    }

    pub fn in_the_way(&self, handle: &Handle, request: &LockRequest) -> Result<Option<LockInTheWay>> {
        let fresh = self.open(handle, request)?;
        let key = Key::new(handle, request.owner, false);
        let all = self.held.lock();
        let Held { locks, region, .. } = all.get(&key).unwrap_or(&fresh);
        let found = locks
            .in_the_way(&request.range_in(*region), request.kind)
            .map_err(|error| self.failed(&error))?;
        let other = all.iter().find(|(other, held)| **other != key && held.region == *region);
        let offset = |at: i64| if at - region < REGION_END { at - region } else { i64::MAX }.unsigned_abs();
        Ok(found.map(|(range, kind)| LockInTheWay {
            range: offset(*range.start())..=offset(*range.end()),
            kind,
            pid: other.and_then(|(_, held)| held.pid),
        }))
    }

    pub fn release_owner(&self, handle: &Handle, owner: u64) {
        self.held.lock().remove(&Key::new(handle, owner, false));
        self.released.notify_all();
    }

    pub fn release_handle(&self, id: HandleId) {
        if self.held.lock().extract_if(|_, held| held.last.handle == id).count() > 0 {
            self.released.notify_all();
        }
    }

    /// Moves each holder's latest lock to the file's new path, unless another lock is in the way there.
    pub fn follow_rename(&self, from: &str, to: &str) {
        for Held { locks, region, last, .. } in self.held.lock().values_mut() {
            let target = last.region_of(to);
            if *region == last.region_of(from)
                && *region != target
                && locks.set(&last.range_in(target), last.kind).is_ok_and(|is_set| is_set)
            {
                let _ = locks.set(&(*region..=*region + REGION_END), None);
                *region = target;
            }
        }
        self.released.notify_all();
    }

    pub fn wait_for_release(&self, timeout: Duration) {
        self.released.wait_for(&mut self.held.lock(), timeout);
    }

    fn open(&self, handle: &Handle, request: &LockRequest) -> Result<Held> {
        let locks = ByteLocks::open(&self.file).map_err(|error| self.failed(&error))?;
        Ok(Held { locks, region: request.region_of(&handle.path), last: request.clone(), pid: None })
    }

    fn failed(&self, error: &io::Error) -> Error {
        Error::io(format_args!("lock {}", self.file.display()), error)
    }
}
