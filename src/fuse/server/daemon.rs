//! The life cycle of a mount: clearing a dead one, mounting, periodic work, and ending.

use std::os::fd::AsFd;
use std::process::Stdio;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use fuser::{Config, MountOption, Session, SessionACL};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::client::ClientSetup;
use super::mount::Mount;
use super::requests::adapter::Adapter;
use super::requests::overflow::THREADS;
use super::watchers;
use crate::commands::Runner;
use crate::fuse::mountpoint::{self, Health};
use crate::fuse::options::MountOptions;
use crate::fuse::unmounted::{self, StrayFiles};
use crate::model::{Error, Kind, Result};
use crate::platform::Client;
use crate::platform::mounting::{self, device_at};
use crate::platform::serving::{self, Heap};
use crate::store::{Location, Store};
use crate::vfs::Vfs;

const TICK: Duration = Duration::from_millis(250);
/// With nothing open or staged, nothing falls due sooner than this, and each wake-up costs CPU time.
const IDLE_TICK: Duration = Duration::from_secs(1);

/// Mounts, calls `on_mounted` with what it found under the mount point, and serves until the mount ends. If this
/// store is mounted there already it does neither, and returns `false`.
pub fn serve(runner: Runner, mut options: MountOptions, on_mounted: impl FnOnce(StrayFiles)) -> Result<bool> {
    let (path, location) = (&options.path.clone(), runner.store().location().clone());
    let failed = |error| Error::io(format_args!("mount {}", path.display()), &error);
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP]).map_err(failed)?;
    // Two calls at once take turns, and the second finds the first's mount.
    let folder_lock = unmounted::lock(path).map_err(failed)?;
    if !clear_mount_point(runner.store(), &mut options)? {
        return Ok(false);
    }
    mountpoint::check_available(options.is_experimental)?;
    let found = unmounted::prepare(path, &runner)?;

    let mut heap = Heap::tuned();
    let client = mounting::CLIENT.unwrap_or(Client::Kernel);
    let config = config(ClientSetup::of(client), &location, &options);
    let device = Arc::new(OnceLock::new());
    let processes = serving::callers(Arc::clone(&device));
    let vfs = Vfs::new(runner, client, processes, options.lock_file).with_relay(options.relay);
    if options.allow_other {
        vfs.store().share_with_other_users();
    }
    let mount =
        Arc::new(Mount { is_read_only: options.read_only, ..Mount::new(vfs, client, path.clone(), device) });
    let served = mountpoint::mark_as_served(path);
    let session = Session::new(Adapter::new(Arc::clone(&mount)), path, &config)
        .map_err(|error| serving::explain_refusal(path, &error.to_string()))?;
    let is_listed = || device_at(path).map(|device| mount.device.get_or_init(|| device)).is_some();
    let mut is_mounted = is_listed();
    let _ = mount.connection.set(session.as_fd().try_clone_to_owned().map_err(failed)?);

    let (end, ended) = mpsc::channel();
    let on_signal = end.clone();
    thread::spawn(move || signals.forever().next().map(|signal| on_signal.send(format!("signal {signal}"))));
    thread::spawn(move || {
        end.send(session.run().map_or_else(|error| error.to_string(), |()| "it was unmounted".to_owned()))
    });
    // An NFS mount is made only once its session has answered.
    while !is_mounted {
        if let Ok(reason) = ended.recv_timeout(Duration::from_millis(10)) {
            return Err(serving::explain_refusal(path, &reason));
        }
        is_mounted = is_listed();
    }
    if !options.read_only && mount.client.has_watchers {
        // `unmount` waits for this lock, so the helper must hold it too. It inherits the lock as its standard error,
        // which it never writes to.
        options.notifier.stderr(
            served.as_ref().and_then(|lock| lock.try_clone().ok()).map_or_else(Stdio::null, Stdio::from),
        );
        watchers::start(Arc::clone(&mount), options.notifier);
    }
    if !options.read_only {
        tend_store(Arc::clone(&mount));
    }
    // It is released by the end of the process.
    std::mem::forget(served);
    drop(folder_lock);
    tracing::info!("mounted {location} at {}", path.display());
    on_mounted(found);

    let reason = loop {
        let tick = if mount.vfs.is_idle() { IDLE_TICK } else { TICK };
        if let Some(reason) = ended.recv_timeout(tick).ok().or_else(|| mount.reason_to_end(&options.anchor)) {
            break reason;
        }
        mount.vfs.tick();
        heap.tick();
    };
    let _ending = mount.ending.lock();
    tracing::info!("ending {}: {reason}", path.display());
    mount.detach();
    mount.vfs.shut_down();
    if mount.vfs.store().check_present().is_err() && mount.vfs.store().why_only_a_copy().is_none() {
        rescue(mount.vfs.store());
    }
    Ok(true)
}

/// It has a thread of its own, because a server that does not answer would hold up the mount's end.
fn tend_store(mount: Arc<Mount>) {
    thread::spawn(move || {
        loop {
            // A failure is tried again in a second, and the next write reports it.
            let _ = mount.vfs.tend_store();
            thread::sleep(IDLE_TICK);
        }
    });
}

fn rescue(store: &Store) {
    match store.rescue() {
        Ok(Some(copy)) => tracing::warn!("saved a rescue copy as {}", copy.display()),
        Ok(None) => tracing::info!("moved the deleted write-ahead log into the store"),
        Err(error) => tracing::error!("the store was not rescued: {error}"),
    }
}

/// Clears a dead mount, or one of a release that is too old for the store. Returns `false` if a live one is
/// already doing the job.
fn clear_mount_point(store: &Store, options: &mut MountOptions) -> Result<bool> {
    let location = store.location();
    let path = &options.path;
    let in_the_way = |cause: String| Err(Kind::Exists.because(cause, "run `crumbfs unmount` first"));
    loop {
        match mountpoint::health(path) {
            Health::Absent => return Ok(true),
            Health::Dead => {
                mountpoint::check_available(options.is_experimental)
                    .map_err(|error| error.at("the mount has died"))?;
                mountpoint::end(path)?
            }
            Health::Unresponsive => {
                return in_the_way(format!("the mount at {} does not answer", path.display()));
            }
            Health::Answers(mounted) if !mounted.shows(location) => {
                return in_the_way(format!("{} is already a mount of {}", path.display(), mounted.source));
            }
            Health::Answers(mounted) if store.why_only_a_copy().is_none() && mountpoint::is_too_old(path) => {
                // Where no new mount can be made, the old one is still good for reading files.
                mountpoint::check_available(options.is_experimental)?;
                options.read_only |= mounted.is_read_only;
                options.allow_other |= mounted.allows_other;
                mountpoint::unmount(path)?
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

fn config(client: ClientSetup, location: &Location, options: &MountOptions) -> Config {
    let mut config = Config::default();
    config.mount_options = vec![
        MountOption::FSName(mounting::source_name(location.to_string())),
        if options.read_only { MountOption::RO } else { MountOption::RW },
        MountOption::NoAtime,
        MountOption::NoExec,
        MountOption::NoSuid,
        MountOption::NoDev,
    ];
    config.mount_options.extend(client.mount_options);
    config.acl = if options.allow_other { SessionACL::All } else { SessionACL::Owner };
    config.n_threads = Some(THREADS);
    config
}
