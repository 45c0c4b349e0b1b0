//! The place where a store is mounted: what is there now, and clearing it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, StatxFlags};
use rustix::mount::UnmountFlags;

use crate::model::name::FORMAT_FILE;
use crate::model::{Error, Kind, Result};
use crate::platform::within;

/// A major and a minor device number.
pub type Device = (u32, u32);

pub const SUBTYPE: &str = "crumbfs";

pub struct Mounted {
    pub device: Device,
    pub path: PathBuf,
    pub is_read_only: bool,
    pub allows_other: bool,
    /// The store, as [`Location`](crate::store::Location) shows it.
    pub source: String,
}

/// Every crumbfs mount, oldest first. `procfs-core` cannot read this table: it takes only UTF-8, and leaves
/// the escapes in a path.
pub fn mounts() -> Vec<Mounted> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let parse = |line: &[u8]| {
        let fields: Vec<&[u8]> = line.split(|byte| *byte == b' ').collect();
        let [kind, source, options, ..] =
            fields.get(fields.iter().position(|field| *field == b"-")? + 1..)?
        else {
            return None;
        };
        let (major, minor) = str::from_utf8(fields.get(2)?).ok()?.split_once(':')?;
        (kind.strip_prefix(b"fuse.")? == SUBTYPE.as_bytes()).then_some(Mounted {
            device: (major.parse().ok()?, minor.parse().ok()?),
            path: OsString::from_vec(unescape(fields.get(4)?)).into(),
            is_read_only: fields.get(5)?.starts_with(b"ro"),
            allows_other: options.split(|byte| *byte == b',').any(|option| option == b"allow_other"),
            source: String::from_utf8_lossy(&unescape(source)).into_owned(),
        })
    };
    table.split(|byte| *byte == b'\n').filter_map(parse).collect()
}

/// The mount table writes a space as `\040`.
fn unescape(mut field: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let [first, rest @ ..] = field {
        let octal = rest
            .get(..3)
            .filter(|_| *first == b'\\')
            .and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        plain.push(octal.unwrap_or(*first));
        field = &rest[if octal.is_some() { 3 } else { 0 }..];
    }
    plain
}

/// DONT_SYNC makes no request, so this cannot wait on the mount itself.
pub(super) fn device_at(path: &Path) -> Option<Device> {
    let stat = rustix::fs::statx(CWD, path, AtFlags::STATX_DONT_SYNC, StatxFlags::INO).ok()?;
    Some((stat.stx_dev_major, stat.stx_dev_minor))
}

pub enum Health {
    Absent,
    Answers(Mounted),
    /// Its process has died, or has lost its store.
    Dead,
    /// Its process is there but stopped or stuck.
    Unresponsive,
}

pub fn health(path: &Path) -> Health {
    health_within(path, Duration::from_secs(3))
}

pub fn health_within(path: &Path, timeout: Duration) -> Health {
    let Some(mounted) = mounts().into_iter().rfind(|mounted| mounted.path == path) else {
        return Health::Absent;
    };
    let path = path.to_owned();
    match within(timeout, move || rustix::fs::statvfs(&path)) {
        Some(Ok(_)) => Health::Answers(mounted),
        Some(Err(_)) => Health::Dead,
        None => Health::Unresponsive,
    }
}

/// Whether the mount at `path` is run by a release that is too old for a store of this format.
pub fn is_too_old_for(path: &Path, format: u32) -> bool {
    let file = path.join(FORMAT_FILE);
    match within(Duration::from_millis(300), move || fs::read_to_string(file)) {
        Some(Ok(highest)) => highest.trim().parse().is_ok_and(|highest: u32| highest < format),
        // The release of format 1 has no such file.
        Some(Err(error)) if error.kind() == ErrorKind::NotFound => {
            format > 1 && mounts().iter().any(|mounted| mounted.path == path)
        }
        _ => false,
    }
}

/// Detaches the mount at once, even with a shell inside. Returns whether there was one.
pub fn unmount(path: &Path) -> Result<bool> {
    let is_mounted = || mounts().iter().any(|mounted| mounted.path == path);
    if !is_mounted() {
        return Ok(false);
    }
    if rustix::mount::unmount(path, UnmountFlags::DETACH).is_ok() {
        return Ok(true);
    }
    let helper = |name: &str| Command::new(name).args(["-u", "-z", "--"]).arg(path).output();
    let reason = match helper("fusermount3").or_else(|_| helper("fusermount")) {
        Ok(output) if output.status.success() || !is_mounted() => return Ok(true),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => format!("fusermount3: {error}"),
    };
    Err(Kind::Unavailable.because(
        format!("cannot unmount {}: {reason}", path.display()),
        "run this as the user who mounted it, and outside any sandbox",
    ))
}

/// Why FUSE cannot be used here, if it cannot.
pub fn check_available() -> Result<()> {
    let refuse = |cause: &str, fix: &str| {
        Err(Kind::Unavailable.because(cause, format!("{fix}. Every other command works without FUSE")))
    };
    if !cfg!(feature = "fuse") {
        return Err(Error::missing_feature("fuse"));
    }
    let has_helper =
        || ["fusermount3", "fusermount"].iter().any(|name| Command::new(name).arg("-V").output().is_ok());
    match File::options().read(true).write(true).open("/dev/fuse").map_err(|error| error.kind()) {
        Err(ErrorKind::NotFound) => refuse(
            "there is no /dev/fuse",
            "a sandbox cannot mount, so run `crumbfs mount` outside it, as the hooks of `crumbfs setup` do. \
            Give a container `--device /dev/fuse --cap-add SYS_ADMIN`. Elsewhere run `sudo modprobe fuse`",
        ),
        Err(_) => refuse(
            "/dev/fuse cannot be opened",
            "run `sudo chmod 666 /dev/fuse`, or mount from outside this sandbox",
        ),
        Ok(_) if !rustix::process::geteuid().is_root() && !has_helper() => {
            refuse("fusermount3 is not installed", "install the fuse3 package")
        }
        Ok(_) => Ok(()),
    }
}
