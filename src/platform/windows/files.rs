//! Permissions, locks and syncing. A new file takes its permissions from its folder.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_DELETE_ON_CLOSE};

use crate::model::time::Time;
use crate::model::work::FileMode;

/// An exclusive lock on a file or a folder. It keeps out only those who take it too.
///
/// A folder cannot be locked here, and a lock on a file would fail its readers. So the lock is another file, which
/// only one process can open and which goes when that closes it or dies.
pub struct Lock(#[allow(dead_code, reason = "the file is only held open")] File);

impl Lock {
    pub fn wait_for(path: &Path) -> io::Result<Self> {
        const NAME: &str = "crumbfs-lock";
        /// Opening a file that is being deleted is denied, like opening one where we may not write.
        const DELETION: Duration = Duration::from_millis(500);
        let lock =
            if path.metadata()?.is_dir() { path.join(format!(".{NAME}")) } else { path.with_extension(NAME) };
        let mut options = File::options();
        options
            .write(true)
            .create(true)
            .truncate(false)
            .share_mode(0)
            .custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
        let mut last_held = Instant::now();
        loop {
            let opened = options.open(&lock);
            match opened.as_ref().err().and_then(io::Error::raw_os_error).map(i32::cast_unsigned) {
                Some(ERROR_SHARING_VIOLATION) => last_held = Instant::now(),
                Some(ERROR_ACCESS_DENIED) if last_held.elapsed() < DELETION => {}
                _ => return opened.map(Self),
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Makes the folder's list of names durable, where the filesystem can. Not all can, so a failure is ignored.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    let opened = File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(folder);
    let _ = opened.and_then(|folder| folder.sync_all());
    Ok(())
}

pub fn private() -> OpenOptions {
    File::options()
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// The temporary folder is the user's own.
pub fn keep_others_out(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn let_others_read(_: &File) -> io::Result<()> {
    Ok(())
}

pub fn let_owner_write(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn copy_owner(_: &Metadata, _: &File) {}

/// libpq does not check this here either.
pub fn is_readable_by_others(_: &Metadata) -> bool {
    false
}

pub fn is_executable(_: &Metadata) -> bool {
    false
}

pub fn is_writable(path: &Path) -> bool {
    File::options().write(true).open(path).is_ok()
}

/// The latest time at which the file may have changed. A copy keeps its time of writing, but not that of creation.
pub fn changed_by(file: &Metadata) -> Time {
    /// The clock that dates files ticks this often.
    const LAG_MILLIS: i64 = 16;
    let latest = file.modified().ok().max(file.created().ok());
    let latest = latest.and_then(|time| jiff::Timestamp::try_from(time).ok()).unwrap_or_default();
    Time(latest.as_millisecond() + LAG_MILLIS)
}

/// A path as git prints it, which is UTF-8 here.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Whether a path as git prints it means the same on this system. A backslash or a drive could lead anywhere.
pub fn is_valid_path(bytes: &[u8]) -> bool {
    let is_only_dots = |name: &[u8]| name.iter().all(|byte| b". ".contains(byte));
    !bytes.iter().any(|byte| br"\:".contains(byte)) && !bytes.split(|byte| *byte == b'/').any(is_only_dots)
}

pub fn mode_of(file: &Metadata) -> FileMode {
    if file.is_symlink() { FileMode::LINK } else { FileMode::PLAIN }
}

pub fn set_mode(_: &File, _: FileMode) -> io::Result<()> {
    Ok(())
}

/// It differs whenever the file has changed, unless that was within a tick of the filesystem's clock.
pub fn stamp_of(file: &Metadata) -> String {
    format!("{} {:?} {:?}", file.len(), file.modified().ok(), file.created().ok())
}

pub fn open_plain(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// A link's target, as git stores it.
pub fn link_bytes(path: &Path) -> io::Result<Vec<u8>> {
    Ok(fs::read_link(path)?.to_string_lossy().replace('\\', "/").into_bytes())
}

/// Few users may make links. For the others git writes a file that holds the target, and so does this.
pub fn make_link(target: &[u8], path: &Path) -> io::Result<()> {
    let spelled = String::from_utf8_lossy(target).replace('/', "\\");
    std::os::windows::fs::symlink_file(spelled, path).or_else(|_| fs::write(path, target))
}

/// A short extended attribute, which is a named stream here.
pub fn attribute(path: &Path, name: &str) -> Option<String> {
    fs::read_to_string(stream(path, name)).ok()
}

/// Not every filesystem has them, so a failure is ignored. Writing a stream would also create its file.
pub fn set_attribute(path: &Path, name: &str, value: &str) {
    if path.exists() && attribute(path, name).as_deref() != Some(value) {
        let _ = fs::write(stream(path, name), value);
    }
}

fn stream(path: &Path, name: &str) -> PathBuf {
    let mut stream = path.as_os_str().to_owned();
    stream.push(format!(":{name}"));
    stream.into()
}

/// Always `None`. Callers only look for a process that still uses a deleted write-ahead log, and Windows
/// cannot delete a file that SQLite has open.
pub fn lock_holder(_: &Path, _start: u64, _length: u64) -> Option<String> {
    None
}
