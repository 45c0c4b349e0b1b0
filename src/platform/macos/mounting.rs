//! Finding, probing and clearing mounts. Each is an NFS mount of `<SOCKET>:/NAME`.

use std::io;
use std::path::Path;

use nix::mount::MntFlags;

use super::filesystems::{bytes_of, mount_table};
use crate::model::task::name::FORMAT_FILE;
use crate::model::{Result, text};
use crate::platform::unix::files::path_from_bytes;
use crate::platform::{Client, Device, Mounted};

pub const CLIENT: Option<Client> = Some(Client::Nfs);
const NAME_PREFIX: &str = "crumbfs-";

/// Every crumbfs mount, oldest first.
pub fn mounts() -> Vec<Mounted> {
    let parse = |entry: libc::statfs| {
        let from = String::from_utf8(bytes_of(&entry.f_mntfromname)).ok()?;
        let name = from.rsplit_once(">:/")?.1;
        (bytes_of(&entry.f_fstypename) == b"nfs" && name.starts_with(NAME_PREFIX)).then(|| Mounted {
            // No two have the same socket.
            device: text::fingerprint(from.bytes()),
            path: path_from_bytes(&bytes_of(&entry.f_mntonname)),
            is_read_only: entry.f_flags & libc::MNT_RDONLY.unsigned_abs() != 0,
            allows_other: false,
            source: name.to_owned(),
        })
    };
    mount_table().into_iter().filter_map(parse).collect()
}

/// What the mount table calls the store at this location. An export's name cannot hold a path.
pub fn source_name(location: String) -> String {
    format!("{NAME_PREFIX}{:016x}", text::fingerprint(location.bytes()))
}

pub fn device_at(path: &Path) -> Option<Device> {
    mounts().iter().rfind(|mounted| mounted.path == path).map(|mounted| mounted.device)
}

/// Makes a request that no cache can answer. The client caches the answer to `statfs`, but never that to an open.
pub fn probe(path: &Path) -> io::Result<()> {
    std::fs::File::open(path.join(FORMAT_FILE)).map(drop)
}

/// Unmounts at once, even with a shell inside.
pub fn detach(path: &Path) -> io::Result<()> {
    Ok(nix::mount::unmount(path, MntFlags::MNT_FORCE)?)
}

/// Any user may mount over NFS, with nothing installed.
pub fn check_permitted() -> Result<()> {
    Ok(())
}
