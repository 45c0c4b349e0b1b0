//! Opening a file. For a writer, one read of the store finds who it is and whether it may save.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::commands::{Runner, WriteKind};
use crate::model::error::optional;
use crate::model::{Error, Kind, Result};
use crate::ops::Mode;
use crate::platform::{Pid, Thread};
use crate::store::{Reader, Reservation, StoreMark, Tx};
use crate::tree::{self, File, Stat};
use crate::vfs::callers::refuse;
use crate::vfs::contents::image::FileImage;
use crate::vfs::copies::table::CopyUser;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::draft::{Draft, Emptied, Phase};
use crate::vfs::open::handle::{Admission, Existence, Handle, HandleState, OpenMode, Opener};
use crate::vfs::open::reservation::Reserved;
use crate::vfs::recent::hidden;

pub fn open(mount: &MountState, thread: Thread, file: &File, how: OpenMode) -> Result<Handle> {
    let opening =
        Opening { mount, thread, pid: mount.callers.pid(thread), file, path: file.to_string().into(), how };
    mount.activity.lock().forget_rewritten(opening.pid, &opening.path);
    match file {
        File::Command if !how.truncate && !how.identity.append => opening.for_command(),
        _ if how.may_change_the_file() => opening.for_writer(),
        _ => opening.for_reader(),
    }
}

/// What the open decided. The store is asked again only if it has changed since.
pub fn still_admitted(handle: &Handle) -> Result<Admission> {
    let store = handle.runner.store();
    let mark = store.mark();
    match handle.admission {
        Some(admission) if mark.is_some() && admission.mark == mark => Ok(admission),
        _ => handle.runner.read(|reader| admit(reader, &handle.file, mark)),
    }
}

/// `mark` must have been taken before the snapshot was.
fn admit(reader: &Reader, file: &File, mark: Option<StoreMark>) -> Result<Admission> {
    tree::check_writable(reader, file)?;
    let stored = match file {
        // It is always there and always empty, so a server need not be asked.
        File::Next => Some(Stat::of(&[], reader.now)),
        _ => optional(tree::stat(reader, file))?,
    };
    Ok(Admission { mark, stored })
}

/// `None` if the file has no value.
pub fn stored_version(reader: &Reader, file: &File) -> Result<Option<u64>> {
    Ok(optional(tree::stat(reader, file))?.map(|stat| stat.version))
}

pub fn already_exists(file: &File) -> Error {
    Kind::Exists.because(format!("{file} exists"), "choose another name")
}

/// One `open` request.
struct Opening<'a> {
    mount: &'a MountState,
    thread: Thread,
    pid: Option<Pid>,
    file: &'a File,
    path: Arc<str>,
    how: OpenMode,
}

impl Opening<'_> {
    /// The handle of a file that exists, and that nothing has been written to.
    fn handle(&self, runner: Arc<Runner>) -> Handle {
        let draft = Draft::new(self.mount.files.new_buffer(), Mode::Replace, Phase::NotBegun);
        Handle {
            id: self.mount.files.next_id(),
            file: self.file.clone(),
            path: Arc::clone(&self.path),
            identity: self.how.identity,
            runner,
            admission: None,
            opener: Opener::new(self.pid),
            existence: Existence::Stored,
            copy_user: None,
            state: Arc::new(Mutex::new(HandleState { image: None, draft, reserved: None })),
        }
    }

    /// Each command traces its own caller.
    fn for_command(&self) -> Result<Handle> {
        if self.how.exclusive {
            return Err(already_exists(self.file));
        }
        let handle = self.handle(Arc::clone(self.mount.runner()));
        self.mount.files.insert(handle.clone());
        Ok(handle)
    }

    fn for_reader(&self) -> Result<Handle> {
        let runner = self.mount.callers.reader_of(self.thread, self.file)?;
        let image = match self.mount.contents.image(&runner, self.file) {
            Ok(image) => image,
            Err(error) => self.draft_of_new_scratch_file().ok_or(error)?,
        };
        let mut handle = self.handle(runner);
        handle.copy_user = CopyUser::reading(&self.mount.callers, self.thread, self.file);
        handle.state.lock().image = Some(image);
        self.mount.files.insert(handle.clone());
        Ok(handle)
    }

    /// Until a new scratch file is saved, reading it gives its writer's draft.
    fn draft_of_new_scratch_file(&self) -> Option<FileImage> {
        if !self.file.is_scratch() {
            return None;
        }
        let creator = self.mount.files.being_created_for(&self.mount.callers, self.thread, self.file)?;
        let draft = creator.state.lock().draft.bytes().to_vec();
        Some(FileImage::new(draft))
    }

    fn for_writer(&self) -> Result<Handle> {
        // The caller has just removed the file, as far as it knows.
        let is_hidden = self.how.create && hidden::is_hidden(self.mount, self.thread, &self.path);
        // A creator saves before it stops being one. So asking the handles and then the store misses no file.
        let is_being_created = self.mount.files.is_being_created(&self.path);
        let (runner, admission) = self.admit_writer()?;
        let exists = admission.stored.is_some() && !is_hidden;
        if !exists && !self.how.create && !is_being_created {
            return Err(Kind::NotFound.because(format!("there is no {}", self.file), "create it"));
        }
        if exists && self.how.exclusive {
            return Err(already_exists(self.file));
        }

        let handle = Handle {
            admission: Some(admission),
            existence: if exists { Existence::Stored } else { Existence::BeingCreated },
            copy_user: CopyUser::writing(&self.mount.callers, self.pid, self.file, &runner),
            ..self.handle(runner)
        };
        self.prepare_draft(&mut handle.state.lock().draft, admission, self.how.truncate || is_hidden);
        if self.how.exclusive {
            self.insert_exclusive(&handle, is_hidden)?;
        } else {
            self.mount.files.insert(handle.clone());
        }
        if self.how.identity.write {
            self.mount.activity.lock().unhide(self.pid, &self.path);
        }
        Ok(handle)
    }

    fn admit_writer(&self) -> Result<(Arc<Runner>, Admission)> {
        let mark = self.mount.store().mark();
        let traced = self.mount.callers.trace_and_read(self.pid, |reader| admit(reader, self.file, mark));
        let (runner, admitted) = traced.map_err(|error| refuse(self.mount.runner(), self.file, error))?;
        let admission = admitted.map_err(|error| refuse(&runner, self.file, error))?;
        Ok((runner, admission))
    }

    fn prepare_draft(&self, draft: &mut Draft, admission: Admission, is_truncation: bool) {
        if self.how.identity.append && !is_truncation && !self.file.commits_in_write() {
            draft.mode = Mode::Append;
        }
        let version = admission.stored.map(|stored| stored.version);
        if is_truncation || version.is_none() {
            draft.phase =
                Phase::Emptied(Emptied { at: self.mount.now(), is_truncation, version, was_flushed: false });
        }
    }

    /// Decides who wins an exclusive create. The table stops a rival in this mount, and the store stops any other.
    fn insert_exclusive(&self, handle: &Handle, is_hidden: bool) -> Result<()> {
        if !self.mount.files.insert_exclusive(handle.clone()) {
            return Err(already_exists(self.file));
        }
        if is_hidden {
            return Ok(());
        }
        reserve_name(handle).inspect_err(|_| self.mount.files.remove(handle.id))
    }
}

/// A rival may have saved the file since it was looked for, or may be creating it in another mount.
fn reserve_name(handle: &Handle) -> Result<()> {
    // Tools make these names unique, and their saves should not wait for the write lock twice.
    if handle.file.is_scratch() {
        return match still_admitted(handle)?.stored {
            Some(_) => Err(already_exists(&handle.file)),
            None => Ok(()),
        };
    }
    match handle.runner.transact(WriteKind::Renewal, |tx| reserve_if_free(tx, &handle.file)) {
        Ok(reserved) => handle.state.lock().reserved = Some(reserved),
        Err(error) if error.kind == Kind::Exists => return Err(error),
        Err(error) => return Err(refuse(&handle.runner, &handle.file, error)),
    }
    Ok(())
}

fn reserve_if_free(tx: &mut Tx, file: &File) -> Result<Reserved> {
    let path = Some(file.to_string());
    if stored_version(tx, file)?.is_some() || tx.reservations()?.iter().any(|other| other.path == path) {
        return Err(already_exists(file));
    }
    Reserved::make(tx, None, Reservation { path, links: Vec::new() })
}
