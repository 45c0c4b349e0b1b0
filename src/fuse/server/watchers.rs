//! Notifying inotify watchers of a change, whoever made it.
//!
//! FUSE raises no event by itself, but setting a file's mtime through the mount does. A helper process does
//! that, not a thread. A thread would share `/dev/fuse`, and would leave a hung mount if the daemon were
//! killed during its call.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::io::{self, BufRead, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use strum::IntoEnumIterator;

use super::inodes::ROOT;
use super::mount::Mount;
use crate::model::Result;
use crate::model::history::change::{Address, Scope};
use crate::model::task::name;
use crate::model::task::record::{NOTES, TaskFile};
use crate::model::time::Time;
use crate::platform::Thread;
use crate::platform::mounting::device_at;
use crate::store::StoreVersion;
use crate::tree::{Dir, Node};
use crate::view::View;

const POLL: Duration = Duration::from_millis(300);
/// If the kernel knows more `summary` files than this, something has walked the whole tree. Beyond this many,
/// only the summaries of changed tasks are notified.
const MAX_SUMMARIES: usize = 64;

/// The helper's whole job. Its input is NUL-terminated paths, and the first is the mount point. It sets the
/// mtime of each of the others, for as long as the same mount is there. It answers an empty path with one byte,
/// to say that it has caught up.
pub fn touch_paths(input: impl BufRead, mut output: impl Write) {
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: Timespec::default(),
    };
    let mut paths =
        input.split(0).map_while(io::Result::ok).map(|bytes| PathBuf::from(OsStr::from_bytes(&bytes)));
    let Some(top) = paths.next() else { return };
    let device = device_at(&top);
    for path in paths.take_while(|_| device_at(&top) == device) {
        if path.as_os_str().is_empty() {
            let _ = output.write_all(b"\n").and_then(|()| output.flush());
        } else {
            let _ = rustix::fs::utimensat(CWD, top.join(path), &times, AtFlags::SYMLINK_NOFOLLOW);
        }
    }
}

pub fn start(mount: Arc<Mount>, mut notifier: Command) {
    let seen = mount.vfs.read_store(|reader| reader.version()).unwrap_or_default();
    std::thread::spawn(move || {
        let ended = notifier.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().and_then(|mut helper| {
            mount.vfs.set_notifier(Thread(helper.id()));
            let (mut input, mut output) =
                helper.stdin.take().zip(helper.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
            let mut send = |path: &PathBuf| input.write_all(&[path.as_os_str().as_bytes(), &[0]].concat());
            send(&mount.path)?;
            let mut watch = Watch { mount: &mount, seen, notified: HashMap::new() };
            loop {
                std::thread::sleep(POLL);
                let began = Instant::now();
                let paths = watch.changed().unwrap_or_default();
                if !paths.is_empty() {
                    paths.iter().chain([&PathBuf::new()]).try_for_each(&mut send)?;
                    output.read_exact(&mut [0])?;
                }
                // However large the views and however many the changes, watchers take about a tenth of
                // one core.
                std::thread::sleep(began.elapsed().min(POLL * 5) * 10);
            }
        });
        ended.unwrap_or_else(|error: io::Error| {
            tracing::warn!("watchers will not be notified of changes: {error}")
        });
    });
}

struct Watch<'a> {
    mount: &'a Mount,
    seen: StoreVersion,
    /// The mtime that each view had when its watchers were last notified.
    notified: HashMap<u64, Time>,
}

impl Watch<'_> {
    /// The paths of what has changed, in each directory that the kernel knows.
    fn changed(&mut self) -> Result<Vec<PathBuf>> {
        let (vfs, seen) = (&self.mount.vfs, self.seen);
        let changes = vfs.read_store(|reader| match reader.version()? {
            version if version == seen => Ok(None),
            version => Ok(Some((version, reader.addresses_changed_after(seen.head)?))),
        })?;
        let Some((version, addresses)) = changes else { return Ok(Vec::new()) };
        self.seen = version;
        let mut files: HashMap<Scope, HashSet<&str>> = HashMap::new();
        for (scope, name) in addresses.iter().flat_map(files_of) {
            files.entry(scope).or_default().insert(name);
        }

        let inodes = self.mount.inodes.lock();
        let (mut paths, mut summaries) = (Vec::new(), Vec::new());
        for (inode, dir) in inodes.dirs() {
            let scope = match dir {
                Dir::Task(task) if !task.archived => Scope::Task(task.id),
                Dir::Context => Scope::Context,
                Dir::Memory => Scope::Memory,
                _ => continue,
            };
            if let Some(names) = files.get(&scope) {
                paths.extend(
                    inodes.path(inode).iter().flat_map(|folder| names.iter().map(|name| folder.join(name))),
                );
            }
            if summaries.len() <= MAX_SUMMARIES || files.contains_key(&scope) {
                summaries.extend(inodes.known(inode, "summary"));
            }
        }
        let views = View::iter().filter_map(|view| inodes.known(ROOT, view.name())).chain(summaries);
        let views: Vec<_> =
            views.filter_map(|inode| Some((inode, inodes.node(inode).ok()?, inodes.path(inode)?))).collect();
        drop(inodes);

        let mut notified = HashMap::new();
        for (inode, node, path) in views {
            let Node::File(file) = node else { continue };
            let mtime = vfs.current(&file).map(|attr| attr.mtime).unwrap_or_default();
            paths.extend((self.notified.get(&inode) != Some(&mtime)).then_some(path));
            notified.insert(inode, mtime);
        }
        self.notified = notified;
        Ok(paths)
    }
}

/// The files that show a stored value, each with the scope of its directory.
fn files_of(address: &Address) -> Vec<(Scope, &str)> {
    match address.scope {
        Scope::Task(_) if address.name != NOTES => TaskFile::all()
            .filter(|task_file| task_file.depends_on(&address.name))
            .map(|task_file| (address.scope, task_file.name()))
            .collect(),
        scope => {
            let in_task = name::split_key(&address.name)
                .filter(|(_, key)| scope == Scope::Context && name::shows_in_task(key));
            [(scope, address.name.as_str())]
                .into_iter()
                .chain(in_task.map(|(id, key)| (Scope::Task(id), key)))
                .collect()
        }
    }
}
