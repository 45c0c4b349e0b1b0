//! The life of a mount: healing the last one, mounting, the work that is due by the clock, and ending.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use fuser::{Config, MountOption, Session, SessionACL};
use parking_lot::Mutex;
use rustix::fs::{AtFlags, CWD, StatVfs, StatxFlags};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::adapter::Adapter;
use super::heap::Heap;
use super::inodes::Inodes;
use super::mountpoint::{self, Health};
use super::proc::{Device, Proc};
use super::watchers;
use crate::model::{Error, Kind, Result};
use crate::store::{Actor, Location, Store};
use crate::vfs::Vfs;

const TICK: Duration = Duration::from_millis(250);
/// With nothing open or staged, nothing falls due sooner than this, and each wake-up costs.
const IDLE_TICK: Duration = Duration::from_secs(1);
/// Writers wait for the disk on these threads, so there must be enough left over for readers.
const THREADS: usize = 24;
/// The kernel faults in this much of a reader's buffer before it asks, however short the file. For `cat`'s
/// whole 128 KiB that took as long as answering.
const READ_BYTES: usize = 16 << 10;

pub struct Options {
    pub path: PathBuf,
    pub allow_other: bool,
    pub read_only: bool,
    /// The mount ends when this is gone: the work tree's git directory, or the work tree.
    pub anchor: PathBuf,
    /// Runs [`touch_paths`](super::touch_paths) on its standard input.
    pub notifier: Command,
}

pub struct Shared {
    pub vfs: Vfs,
    pub inodes: Mutex<Inodes>,
    pub owner: (u32, u32),
    pub path: PathBuf,
    device: Arc<OnceLock<Device>>,
    /// The mount's own `/dev/fuse`.
    connection: OnceLock<OwnedFd>,
    /// Held to keep the process from ending.
    ending: Mutex<()>,
}

impl Shared {
    pub(super) fn new(vfs: Vfs, path: PathBuf, device: Arc<OnceLock<Device>>) -> Self {
        let owner = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        Self {
            vfs,
            inodes: Mutex::new(Inodes::new()),
            owner,
            path,
            device,
            connection: OnceLock::new(),
            ending: Mutex::new(()),
        }
    }

    /// The disk that holds the store, or for a server the one around the mount.
    pub fn disk(&self) -> Result<StatVfs> {
        self.vfs.store().check_present()?;
        let beside = self.vfs.store().location().file().or(self.path.parent()).unwrap_or(Path::new("/"));
        rustix::fs::statvfs(beside).map_err(|errno| Error::io("measure the disk", &errno.into()))
    }

    /// Unmounts and removes the mount point, and lives until `reply` has been sent.
    pub fn unmount_for_removal(&self, reply: impl FnOnce()) {
        let _ending = self.ending.lock();
        self.detach();
        mountpoint::remove(&self.path);
        reply();
    }

    /// Unmounts this mount wherever it now is, and never a later one in its place.
    fn detach(&self) {
        let mounts = mountpoint::mounts();
        let ours = mounts.iter().find(|mounted| Some(&mounted.device) == self.device.get());
        // A device number is given out again once its mount is gone. It was still ours when the table was
        // read only if the connection is alive after that.
        let ours = ours.filter(|_| self.is_connected());
        if let Some(Err(error)) = ours.map(|mounted| mountpoint::unmount(&mounted.path)) {
            tracing::warn!("{error}");
        }
    }

    fn is_connected(&self) -> bool {
        let Some(connection) = self.connection.get() else { return false };
        let mut asked = libc::pollfd { fd: connection.as_raw_fd(), events: 0, revents: 0 };
        // SAFETY: the pointer is to one `pollfd`, which outlives the call.
        unsafe { libc::poll(&raw mut asked, 1, 0) };
        asked.revents & libc::POLLERR == 0
    }

    fn reason_to_end(&self, anchor: &Path) -> Option<String> {
        match self.vfs.store().check_present() {
            Err(error) => Some(error.cause),
            Ok(()) if !anchor.exists() => Some("the work tree is gone".to_owned()),
            Ok(()) => {
                (device_at(&self.path).as_ref() != self.device.get()).then(|| "it was unmounted".to_owned())
            }
        }
    }
}

/// DONT_SYNC makes no request, so this cannot wait on the mount itself.
pub(super) fn device_at(path: &Path) -> Option<Device> {
    let stat = rustix::fs::statx(CWD, path, AtFlags::STATX_DONT_SYNC, StatxFlags::INO).ok()?;
    Some((stat.stx_dev_major, stat.stx_dev_minor))
}

/// Mounts, calls `on_mounted` with the files that the mount hides, and serves until the mount ends. If this
/// store is mounted there already it does neither, and says `false`.
pub fn serve(
    store: Store,
    actor: Actor,
    options: Options,
    on_mounted: impl FnOnce(&[OsString]),
) -> Result<bool> {
    let path = &options.path;
    let failed = |error| Error::io(format_args!("mount {}", path.display()), &error);
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP]).map_err(failed)?;
    // Two calls at once take turns, and the second finds the first's mount.
    let turn = File::open(path.parent().unwrap_or(path))
        .and_then(|folder| folder.lock().map(|()| folder))
        .map_err(failed)?;
    if !make_room(store.location(), &options)? {
        return Ok(false);
    }
    mountpoint::check_available()?;
    let hidden = mountpoint::prepare(path)?;

    let mut heap = Heap::tuned();
    let config = config(store.location(), &options);
    let device = Arc::new(OnceLock::new());
    let vfs = Vfs::new(Arc::new(store), actor, Box::new(Proc { device: Arc::clone(&device) }));
    let shared = Arc::new(Shared::new(vfs, path.clone(), device));
    let session = Session::new(Adapter(Arc::clone(&shared)), path, &config).map_err(|error| {
        let fix = match options.allow_other {
            true => "for --allow-other, add user_allow_other to /etc/fuse.conf",
            false => "a container needs --device /dev/fuse and --cap-add SYS_ADMIN. Every other command works without FUSE",
        };
        Kind::Unavailable.because(format!("cannot mount {}: {}", path.display(), error.to_string().trim()), fix)
    })?;
    let _ = shared.device.set(device_at(path).unwrap_or_default());
    let _ = shared.connection.set(session.as_fd().try_clone_to_owned().map_err(failed)?);

    let (end, ended) = mpsc::channel();
    let on_signal = end.clone();
    thread::spawn(move || signals.forever().next().map(|signal| on_signal.send(format!("signal {signal}"))));
    thread::spawn(move || {
        end.send(session.run().map_or_else(|error| error.to_string(), |()| "it was unmounted".to_owned()))
    });
    if !options.read_only {
        watchers::start(Arc::clone(&shared), options.notifier);
    }
    drop(turn);
    tracing::info!("mounted {} at {}", shared.vfs.store().location(), path.display());
    on_mounted(&hidden);

    let reason = loop {
        let tick = if shared.vfs.is_idle() { IDLE_TICK } else { TICK };
        if let Some(reason) = ended.recv_timeout(tick).ok().or_else(|| shared.reason_to_end(&options.anchor))
        {
            break reason;
        }
        shared.vfs.tick();
        heap.tick();
    };
    let _ending = shared.ending.lock();
    tracing::info!("ending {}: {reason}", path.display());
    shared.detach();
    shared.vfs.shut_down();
    Ok(true)
}

/// Clears a dead mount. Says `false` if a live one is already doing the job.
fn make_room(location: &Location, options: &Options) -> Result<bool> {
    let path = &options.path;
    let in_the_way = |cause: String| Err(Kind::Exists.because(cause, "run `crumbfs unmount` first"));
    loop {
        match mountpoint::health(path) {
            Health::Absent => return Ok(true),
            Health::Dead => mountpoint::unmount(path)?,
            Health::Silent => return in_the_way(format!("the mount at {} does not answer", path.display())),
            Health::Answers(mounted) if mounted.source != location.to_string() => {
                return in_the_way(format!("{} already shows {}", path.display(), mounted.source));
            }
            Health::Answers(mounted) if options.read_only && !mounted.is_read_only => {
                return in_the_way(format!("{} is already mounted for writing", path.display()));
            }
            Health::Answers(mounted) if options.allow_other && !mounted.allows_other => {
                return in_the_way(format!("{} is already mounted for one user", path.display()));
            }
            Health::Answers(_) => return Ok(false),
        };
    }
}

fn config(location: &Location, options: &Options) -> Config {
    let mut config = Config::default();
    config.mount_options = vec![
        MountOption::FSName(location.to_string()),
        // fuser passes its own `Subtype` option to fusermount only, and so not when root mounts.
        MountOption::CUSTOM(format!("subtype={}", mountpoint::SUBTYPE)),
        MountOption::CUSTOM(format!("max_read={READ_BYTES}")),
        if options.read_only { MountOption::RO } else { MountOption::RW },
        MountOption::NoAtime,
        MountOption::NoExec,
        MountOption::NoSuid,
        MountOption::NoDev,
    ];
    config.acl = if options.allow_other { SessionACL::All } else { SessionACL::Owner };
    config.n_threads = Some(THREADS);
    config
}
