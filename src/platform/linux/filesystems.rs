//! The mount table, which file a path names, and what kind of filesystem it is on.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, StatxFlags};
use rustix::time::{ClockId, clock_getres};

use crate::platform::{Device, FileIdentity, Mounted};

pub const IGNORES_CASE: bool = false;

/// It does not ask for the file's times. Once they have been read, Linux gives the next write a finer
/// timestamp, and the sync after that write takes about 50% longer.
pub fn file_identity(path: &Path) -> io::Result<FileIdentity> {
    match rustix::fs::statx(CWD, path, AtFlags::empty(), StatxFlags::INO) {
        Ok(stat) => Ok((rustix::fs::makedev(stat.stx_dev_major, stat.stx_dev_minor), stat.stx_ino)),
        // An old kernel or a sandbox may not have `statx`.
        Err(_) => fs::metadata(path).map(|metadata| (metadata.dev(), metadata.ino())),
    }
}

/// Follows a file when it is moved.
pub struct KeptFile(File);

impl KeptFile {
    /// With `O_PATH`, because closing any other descriptor would end SQLite's locks on the file.
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().read(true).custom_flags(libc::O_PATH).open(path).map(Self)
    }

    pub fn has_a_name(&self) -> bool {
        self.0.metadata().is_ok_and(|file| file.nlink() > 0)
    }
}

/// How far behind the clock that dates files may run.
pub fn time_lag_millis() -> i64 {
    clock_getres(ClockId::RealtimeCoarse).tv_nsec / 1_000_000
}

/// Oldest first, each with its kind, such as `ext4` or `fuse.sshfs`. `procfs-core` cannot read this table: it takes only
/// UTF-8, and leaves the escapes in a path.
pub fn mount_table() -> Vec<(String, Mounted)> {
    let table = super::processes::read_whole("/proc/self/mountinfo").unwrap_or_default();
    let parse = |line: &[u8]| {
        let fields: Vec<&[u8]> = line.split(|byte| *byte == b' ').collect();
        let [kind, source, options, ..] =
            fields.get(fields.iter().position(|field| *field == b"-")? + 1..)?
        else {
            return None;
        };
        let (major, minor) = str::from_utf8(fields.get(2)?).ok()?.split_once(':')?;
        let mounted = Mounted {
            device: rustix::fs::makedev(major.parse().ok()?, minor.parse().ok()?),
            path: OsString::from_vec(unescape(fields.get(4)?)).into(),
            is_read_only: fields.get(5)?.starts_with(b"ro"),
            allows_other: options.split(|byte| *byte == b',').any(|option| option == b"allow_other"),
            source: String::from_utf8_lossy(&unescape(source)).into_owned(),
        };
        Some((String::from_utf8_lossy(kind).into_owned(), mounted))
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

/// The kind of filesystem that a path is on or would be made on, if it is one that shows another machine's
/// folder, or another view of a folder. Locks and mapped memory do not reach through those.
pub fn shared_filesystem(path: &Path) -> Option<String> {
    let device = |path: &Path| Some(path.ancestors().find_map(|above| above.metadata().ok())?.dev());
    // Only a filesystem with no disk of its own has major number 0.
    let own = device(path).filter(|device| rustix::fs::major(*device) == 0)?;
    let table = mount_table();
    let kind_of =
        |device: Device| table.iter().rfind(|(_, mounted)| mounted.device == device).map(|(kind, _)| kind);
    // Where the root is of the same kind, as in gVisor or a rootless container, it is this machine's own disk.
    kind_of(own)
        .filter(|kind| is_shared(kind) && Some(*kind) != device(Path::new("/")).and_then(kind_of))
        .cloned()
}

fn is_shared(kind: &str) -> bool {
    const SHARED: &str = "virtiofs 9p drvfs vboxsf prl_fs vmhgfs fakeowner nfs nfs4 cifs smb3 ceph afs lustre gpfs beegfs fuse";
    /// These are the only way to reach their files.
    const LOCAL_FUSE: [&str; 4] = ["fuse-overlayfs", "gocryptfs", "encfs", "cryfs"];
    kind.strip_prefix("fuse.")
        .map_or_else(|| SHARED.split(' ').any(|shared| shared == kind), |name| !LOCAL_FUSE.contains(&name))
}
