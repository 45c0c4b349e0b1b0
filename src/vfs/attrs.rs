//! Exact sizes and times, as one caller should see them.

use super::contents::Attr;
use super::contents::resume::Git;
use super::mount_state::MountState;
use super::open::handle::Handle;
use super::recent::{hidden, rewritten};
use crate::model::task::name::TaskEntry;
use crate::model::{Error, Kind, Result};
use crate::platform::Thread;
use crate::tree::{self, Dir, File, Node};
use crate::view::View;

pub fn of_node(mount: &MountState, thread: Thread, node: &Node, inode: Option<u64>) -> Result<Attr> {
    match node {
        Node::File(file) => {
            let attr = of_file(mount, thread, file, inode);
            if attr.as_ref().is_err_and(is_not_found) && matches!(file, File::Task(_, TaskEntry::Notes)) {
                mount.copies.note_absent(&mount.callers, thread, file);
            }
            attr
        }
        Node::Dir(dir) => of_dir(mount, dir),
        Node::Link(_) | Node::KeptLink(_) => {
            Ok(Attr { size: link_target(node)?.len() as u64, mtime: mount.now() })
        }
    }
}

pub fn of_dir(mount: &MountState, dir: &Dir) -> Result<Attr> {
    let mtime = match mount.read_store(|reader| tree::stat_dir(reader, dir)) {
        // The root must stay readable when the store is unreachable, so that `errors` can be opened.
        Err(_) if *dir == Dir::Root => mount.now(),
        mtime => mtime?,
    };
    Ok(Attr { size: 0, mtime })
}

pub fn link_target(node: &Node) -> Result<Vec<u8>> {
    match node {
        Node::Link(id) => Ok(format!("../../tasks/{id}").into_bytes()),
        Node::KeptLink(target) => Ok(target.clone()),
        _ => Err(Kind::Invalid.because("this is not a link", "read it as a file")),
    }
}

fn is_not_found(error: &Error) -> bool {
    error.kind == Kind::NotFound
}

fn of_file(mount: &MountState, thread: Thread, file: &File, inode: Option<u64>) -> Result<Attr> {
    let path = file.to_string();
    let (stored, own_handle) = match stored_attr(mount, thread, file, &path) {
        Ok(stored) => (stored, opened_by_caller(mount, thread, &path, inode)),
        Err(error) if is_not_found(&error) => {
            let handle = open_with_no_value(mount, thread, file, inode).ok_or(error)?;
            (Attr { size: 0, mtime: mount.now() }, Some(handle))
        }
        Err(error) => return Err(error),
    };
    let size = own_handle
        .and_then(|handle| size_through(mount, &handle, stored.size))
        .or_else(|| rewritten::size_as_written(mount, thread, file, &path))
        .unwrap_or(stored.size);
    Ok(Attr { size, ..stored })
}

fn stored_attr(mount: &MountState, thread: Thread, file: &File, path: &str) -> Result<Attr> {
    if hidden::is_hidden(mount, thread, path) {
        return Err(Kind::NotFound.because(format!("{path} was just removed"), "create it again"));
    }
    if mount.notifier.get() == Some(&thread) {
        return mount.current(file);
    }
    let runner = mount.callers.reader_of(thread, file)?;
    mount.contents.attr(&runner, file, Git::Fresh)
}

/// The latest open of this file that the caller made and still holds.
fn opened_by_caller(mount: &MountState, thread: Thread, path: &str, inode: Option<u64>) -> Option<Handle> {
    let handles =
        mount.files.matching(|handle| *handle.path == *path || Some(handle.identity.inode) == inode);
    if handles.is_empty() {
        return None;
    }
    let pid = mount.callers.pid(thread)?;
    handles.into_iter().find(|handle| handle.opener.is_held_by(Some(pid)))
}

/// A file that is being created, or that was removed while the caller had it open.
fn open_with_no_value(mount: &MountState, thread: Thread, file: &File, inode: Option<u64>) -> Option<Handle> {
    if let Some(new) = mount.files.being_created_for(&mount.callers, thread, file) {
        return Some(new);
    }
    let handles = mount.files.matching(|handle| Some(handle.identity.inode) == inode);
    handles.into_iter().find(|handle| handle.is_held_by(&mount.callers, thread))
}

/// The size that the process with this open file should see, if that is not the stored one.
fn size_through(mount: &MountState, handle: &Handle, stored: u64) -> Option<u64> {
    let mut state = handle.state.lock();
    // A file of one value may be stored as other bytes than its draft has.
    if state.draft.is_unsaved() || state.draft.has_begun() && !handle.file.is_one_value() {
        return Some(state.draft.size_when_saved(stored));
    }
    let image = state.image.as_mut()?;
    if handle.file == File::View(View::Log) {
        if image.is_exhausted() {
            *image = mount.contents.with_appended(&handle.file, image.clone());
        }
        return Some(image.bytes.len() as u64);
    }
    // An empty image has no end to reach: `tail -f` must still see it grow.
    if image.is_exhausted() || image.bytes.is_empty() {
        return None;
    }
    Some(image.bytes.len() as u64)
}
