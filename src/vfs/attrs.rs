//! Exact sizes and times. A file's mtime stays put while it is unchanged, and each change moves it at least
//! a millisecond past the last one reported, since agents' tools take an equal mtime to mean "unchanged".

use std::collections::HashMap;

use super::{Caller, Vfs};
use crate::model::time::{Span, Time};
use crate::model::{Kind, Result};
use crate::tree::{self, Dir, File, Node, Stat};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attr {
    pub size: u64,
    pub mtime: Time,
}

/// The last mtime reported for each file, with the version that it was for.
#[derive(Default)]
pub(super) struct Stamps(HashMap<Box<str>, Stamp>);

struct Stamp {
    stat: Stat,
    mtime: Time,
}

impl Stamps {
    fn mtime(&mut self, path: &str, stat: Stat, now: Time) -> Time {
        let Some(stamp) = self.0.get_mut(path) else {
            self.0.insert(path.into(), Stamp { stat, mtime: stat.at });
            return stat.at;
        };
        if stamp.stat.version != stat.version {
            // Where the store's time has not moved, the change came from a lease, a refusal or another task.
            let at = if stat.at > stamp.stat.at { stat.at } else { now };
            stamp.mtime = at.max(Time(stamp.mtime.0 + 1));
        }
        stamp.stat = stat;
        stamp.mtime
    }

    /// Forgets only times that the store would give again.
    pub fn trim(&mut self, now: Time) {
        const ROOM: usize = 8192;
        if self.0.len() > ROOM {
            self.0.retain(|path, stamp| {
                stamp.mtime != stamp.stat.at || stamp.mtime.plus(Span(2)) > now || !path.contains('/')
            });
            self.0.shrink_to(ROOM);
        }
    }
}

impl Vfs {
    /// `inode` is given where the caller may be asking about a file that it has open.
    pub fn attr(&self, caller: Caller, node: &Node, inode: Option<u64>) -> Result<Attr> {
        let now = self.store.clock().now();
        match node {
            Node::File(file) => self.file_attr(caller, file, inode),
            Node::Link(id) => Ok(Attr { size: link_target(*id).len() as u64, mtime: now }),
            Node::Dir(dir) => match self.read_store(|reader| tree::stat_dir(reader, dir)) {
                // The way to `errors` stays open when the store is out of reach.
                Err(_) if *dir == Dir::Root => Ok(now),
                other => other,
            }
            .map(|mtime| Attr { size: 0, mtime }),
        }
    }

    /// The file as anyone who has not opened it sees it.
    pub fn current(&self, file: &File) -> Result<Attr> {
        let now = self.store.clock().now();
        let stat = match file {
            File::View(view) => self.draw(*view)?.stat,
            File::Next => Stat::of(&self.views.next.lock(), now),
            _ => self.read_store(|reader| tree::stat(reader, file))?,
        };
        Ok(Attr { size: stat.size, mtime: self.stamps.lock().mtime(&file.to_string(), stat, now) })
    }

    fn file_attr(&self, caller: Caller, file: &File, inode: Option<u64>) -> Result<Attr> {
        let path = file.to_string();
        let current = match self.is_hidden(caller, &path) {
            true => Err(Kind::NotFound.because(format!("{path} was just removed"), "create it again")),
            false => self.current(file),
        };
        let mut slots = self
            .slots(|slot| *slot.path == path || Some(slot.mark.inode) == inode)
            .into_iter()
            .map(|(_, slot)| slot);
        let (attr, slot) = match current {
            Ok(attr) => {
                let pid = std::cell::LazyCell::new(|| self.processes.pid(caller));
                (attr, slots.find(|slot| slot.opener_holds && slot.opener.is_some() && slot.opener == *pid))
            }
            Err(error) if error.kind == Kind::NotFound => {
                let held = || slots.find(|slot| Some(slot.mark.inode) == inode && self.holds(caller, slot));
                let slot = self.pending(caller, file).or_else(held).ok_or(error)?;
                (Attr { size: 0, mtime: self.store.clock().now() }, Some(slot))
            }
            Err(error) => return Err(error),
        };
        let size = slot.and_then(|slot| self.own_size(&slot.file, &mut slot.state.lock(), attr.size));
        Ok(Attr { size: size.unwrap_or(attr.size), ..attr })
    }

    pub fn read_link(&self, node: &Node) -> Result<String> {
        match node {
            Node::Link(id) => Ok(link_target(*id)),
            _ => Err(Kind::Invalid.because("this is not a link", "read it as a file")),
        }
    }
}

fn link_target(id: crate::model::TaskId) -> String {
    format!("../../tasks/{id}")
}
