//! Finding, probing and clearing mounts.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;

use rustix::fs::{AtFlags, CWD, StatxFlags};
use rustix::mount::UnmountFlags;

use super::filesystems::mount_table;
use crate::model::{Kind, Result};
use crate::platform::{Client, Device, Mounted};

pub const CLIENT: Option<Client> = Some(Client::Kernel);

/// Every crumbfs mount, oldest first.
pub fn mounts() -> Vec<Mounted> {
    mount_table().into_iter().filter(|(kind, _)| kind == "fuse.crumbfs").map(|(_, mounted)| mounted).collect()
}

/// What the mount table calls the store at this location.
pub fn source_name(location: String) -> String {
    location
}

/// DONT_SYNC makes no request, so this cannot wait on the mount itself.
pub fn device_at(path: &Path) -> Option<Device> {
    let stat = rustix::fs::statx(CWD, path, AtFlags::STATX_DONT_SYNC, StatxFlags::INO).ok()?;
    Some(rustix::fs::makedev(stat.stx_dev_major, stat.stx_dev_minor))
}

/// Makes a request that no cache can answer.
pub fn probe(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::statvfs(path).map(drop)?)
}

/// Unmounts at once, even with a shell inside.
pub fn detach(path: &Path) -> io::Result<()> {
    if rustix::mount::unmount(path, UnmountFlags::DETACH).is_ok() {
        return Ok(());
    }
    let helper = |name: &str| Command::new(name).args(["-u", "-z", "--"]).arg(path).output();
    match helper("fusermount3").or_else(|_| helper("fusermount")) {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim())),
        Err(error) => Err(io::Error::other(format!("fusermount3: {error}"))),
    }
}

/// Why this process cannot mount, if it cannot.
pub fn check_permitted() -> Result<()> {
    let refuse = |cause: &str, fix: &str| {
        Err(Kind::Unavailable.because(cause, format!("{fix}. Every other command works without FUSE")))
    };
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
