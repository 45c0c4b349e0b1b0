//! Finding the project, its store and its mount point.

pub mod boundaries;
pub mod folders;
mod opening;

use std::env;
use std::path::{Path, PathBuf};

use super::background::Background;
use super::globals::Globals;
use super::output::Output;
use super::sync::automatic::AutoSync;
use crate::commands::Runner;
use crate::commands::exchange::sync::{NoteRemoteTracker, RemoteTracker};
use crate::commands::work::{Workspace, outside_git};
use crate::fuse;
use crate::git::Repository;
use crate::local::side_files::SideFiles;
use crate::local::snapshots::SnapshotFolder;
use crate::model::claim::holder;
use crate::model::task::name::MOUNT_POINT;
use crate::model::{Error, Kind, Result, text};
use crate::platform::paths::resolve;
use crate::platform::{programs, shared_filesystem};
use crate::store::{Location, Store};

const STORE_IN_GIT: &str = "crumbfs/store.db";
pub(super) const STORE_OUTSIDE_GIT: &str = ".crumbs.db";
const ALLOW_SHARED_FOLDER: &str = "CRUMBFS_ALLOW_SHARED_FOLDER";

#[derive(Clone)]
pub struct Project {
    pub top: PathBuf,
    pub repository: Option<Repository>,
    pub location: Location,
    pub mount_point: PathBuf,
    /// Whether nobody named the mount point, and it is where a link called `.crumbs` leads.
    pub(super) is_mount_point_linked: bool,
    pub agent: Option<String>,
}

pub struct Initialised {
    pub runner: Runner,
    pub is_new: bool,
    /// What the remote said of its tasks. It is asked only before a store is made, and the store keeps its answer.
    pub on_remote: Option<RemoteTracker>,
}

impl Project {
    /// The project that this directory is part of. A submodule that has no store of its own is part of the
    /// repository around it.
    pub fn find(globals: &Globals) -> Result<Self> {
        let here = current_dir()?;
        Self::containing(globals, &here, Self::is_in_use)?
            .map_or_else(|| Self::around(globals, &here, None), Ok)
    }

    /// The project around a directory if it is `wanted`, or else the nearest wanted one that it is a submodule of.
    pub fn containing(
        globals: &Globals,
        here: &Path,
        wanted: impl Fn(&Self) -> bool,
    ) -> Result<Option<Self>> {
        let mut project = Self::around(globals, here, None)?;
        while !wanted(&project) {
            let Some(outer) = project.repository.as_ref().and_then(Repository::superproject) else {
                return Ok(None);
            };
            project = Self::around(globals, &outer.top, None)?;
        }
        Ok(Some(project))
    }

    /// The project around the mount point if one is given and lies in git, or else around this directory.
    pub fn at(globals: &Globals, mount_point: Option<&Path>) -> Result<Self> {
        Self::around(globals, &current_dir()?, mount_point)
    }

    /// The same for another directory, which must be absolute.
    pub fn around(globals: &Globals, here: &Path, mount_point: Option<&Path>) -> Result<Self> {
        let here = &resolve(here);
        let mount_point = mount_point.map(|path| resolve(&here.join(path)));
        let beside = mount_point.as_deref().and_then(Path::parent);
        let around = |start: &Path| start.ancestors().find_map(Repository::at);
        let repository = beside.and_then(around).or_else(|| around(here));
        let marked = || here.ancestors().find(|dir| dir.join(STORE_OUTSIDE_GIT).exists());
        let inside_mount = || here.ancestors().find(|dir| dir.ends_with(MOUNT_POINT))?.parent();
        let top = repository
            .as_ref()
            .map(|git| git.top.as_path())
            .or(beside)
            .or_else(marked)
            .or_else(inside_mount)
            .unwrap_or(here)
            .to_owned();
        let in_git =
            repository.as_ref().map(|git| git.common.join(STORE_IN_GIT).components().collect::<PathBuf>());
        let plain = top.join(STORE_OUTSIDE_GIT);
        let location = match globals.db.as_deref().filter(|db| !db.as_os_str().is_empty()) {
            Some(db) if db.to_str().is_some_and(Location::is_url) => {
                Location::server(&db.to_string_lossy(), |name| env::var(name).ok())?
            }
            Some(db) => {
                let file = resolve(&here.join(db));
                // A store that exists is opened, whatever its name.
                if !file.exists() {
                    Location::check_file_name(&db.to_string_lossy())?;
                }
                Location::File(file)
            }
            // A store that was made before `git init` stays in use.
            None => Location::File(in_git.filter(|path| path.exists() || !plain.exists()).unwrap_or(plain)),
        };
        let agent =
            globals.agent.as_deref().filter(|name| !name.is_empty()).map(holder::agent_name).transpose()?;
        Ok(Self {
            is_mount_point_linked: mount_point.is_none() && top.join(MOUNT_POINT).read_link().is_ok(),
            mount_point: mount_point.unwrap_or_else(|| resolve(&top.join(MOUNT_POINT))),
            top,
            repository,
            location,
            agent,
        })
    }

    /// Whether someone has chosen to use crumbfs here: it has its own store, or a mount point. A store that
    /// only the environment names is no sign of that.
    pub fn is_in_use(&self) -> bool {
        let main = self.repository.as_ref().and_then(Repository::main_tree);
        self.repository.as_ref().is_some_and(|git| git.common.join(STORE_IN_GIT).exists())
            || self.top.join(STORE_OUTSIDE_GIT).exists()
            || has_mount_point(&self.top)
            || main.is_some_and(has_mount_point)
    }

    /// Makes sure that no write to the mount point lands on the disk. With a store, it keeps any that has.
    pub fn guard(&self, runner: Option<&Runner>) -> Result<()> {
        self.check_mount_point()?;
        self.exclude_mount_point().and(fuse::guard(&self.mount_point, runner))
    }

    /// Asks the remote whether it has the project's tasks. `None` if this clone has a store, or the remote has none.
    pub fn ask_remote_before_making_store(&self) -> Option<RemoteTracker> {
        let git = self.repository.as_ref()?;
        let is_new =
            self.location.file().is_some_and(|file| *file == git.common.join(STORE_IN_GIT) && !file.exists());
        is_new.then(|| RemoteTracker::ask(&git.top)).flatten()
    }

    /// Prints the remote's answer, and has `resume` repeat it until the store has synced.
    pub fn tell_of_remote(&self, answer: Option<RemoteTracker>, output: &Output) {
        let Some(tracker) = answer else { return };
        output.note(format_args!("crumbfs: {tracker}"));
        let _ = self.open_quietly().and_then(|runner| runner.run(NoteRemoteTracker(tracker)));
    }

    pub fn shares_repository_with(&self, other: &Self) -> bool {
        self.repository
            .as_ref()
            .zip(other.repository.as_ref())
            .is_some_and(|(ours, theirs)| ours.common == theirs.common)
    }

    /// Opens the store, and makes it first if there is none.
    pub fn init(&self, output: &Output) -> Result<Initialised> {
        let on_remote = self.ask_remote_before_making_store();
        let is_new = self.create_store()?;
        let runner = self.open(output)?;
        if let Some(tracker) = &on_remote {
            runner.run(NoteRemoteTracker(tracker.clone()))?;
        }
        Ok(Initialised { runner, is_new, on_remote })
    }

    /// Makes the store unless it is there. Returns whether it made one.
    pub fn create_store(&self) -> Result<bool> {
        self.check_store_is_safe()?;
        self.check_store_is_untracked()?;
        self.ignore_store()?;
        Store::create(&self.location)
    }

    fn check_store_is_safe(&self) -> Result<()> {
        if env::var_os(ALLOW_SHARED_FOLDER).is_some_and(|value| value == "1") {
            Ok(())
        } else {
            self.check_store_is_local()
        }
    }

    /// Even reading a store through a shared folder can undo saves that were made on its other side.
    pub fn check_store_is_local(&self) -> Result<()> {
        let Some((file, kind)) = self.location.file().and_then(|file| Some((file, shared_filesystem(file)?)))
        else {
            return Ok(());
        };
        let name = text::slug(&self.top.file_name().unwrap_or_default().to_string_lossy(), 100);
        let local = folders::state().unwrap_or_else(|| "/var/lib".into()).join(format!("crumbfs/{name}.db"));
        let setting = programs::setting_variable("CRUMBFS_DB", &local.to_string_lossy());
        let bring = " To bring its tasks, run `crumbfs export` on the machine that has the disk, and `crumbfs import` here.";
        let bring = if file.exists() { bring } else { "" };
        Err(Kind::Unavailable.because(
            format!(
                "{} is in a shared folder ({kind}), where SQLite loses saves if both sides use it",
                file.display()
            ),
            format!(
                "keep the store on this machine's own disk, with `{setting}`.{bring} If nothing ever opens \
                 the store from another side, set {ALLOW_SHARED_FOLDER}=1 instead"
            ),
        ))
    }

    /// Fails if a mount of this project has lost its store, and saved a copy that is still there.
    pub fn check_none_rescued(&self) -> Result<()> {
        let copies = self.side_files().rescue_copies();
        let Some(latest) = copies.last() else { return Ok(()) };
        let earlier = if copies.len() > 1 { ", beside earlier ones" } else { "" };
        let copy = text::shell_word(&latest.to_string_lossy()).into_owned();
        let export = text::shell_word(&latest.with_extension("jsonl").to_string_lossy()).into_owned();
        Err(Kind::Exists.because(
            format!("this project's store was deleted or replaced while it was mounted, and a rescue copy is at {}{earlier}", latest.display()),
            format!(
                "to get its tasks back, run `crumbfs --db {copy} export {export} && crumbfs init && crumbfs import {export}`. \
                 If you have made tasks since, give that import --renumber. Then, or if you do not want them, delete those two files"
            ),
        ))
    }

    pub fn auto_sync(&self) -> AutoSync {
        AutoSync { side_files: self.side_files(), background: self.background() }
    }

    /// It runs in the main work tree, because a host may be about to remove any other.
    pub fn background(&self) -> Background {
        Background { work_tree: self.main_tree().to_owned(), store: self.location.address().to_owned() }
    }

    pub fn main_tree(&self) -> &Path {
        self.repository.as_ref().and_then(Repository::main_tree).unwrap_or(&self.top)
    }

    pub fn side_files(&self) -> SideFiles {
        let (log, main) = (self.log_file(), self.main_tree());
        // A path's end tells it from others, so that is the part to keep.
        let name =
            text::join(main.iter().rev().map(|part| text::slug(&part.to_string_lossy(), 60)).take(8), "_");
        SideFiles {
            unsaved: log.with_file_name(if self.repository.is_some() {
                "unsaved"
            } else {
                ".crumbs.unsaved"
            }),
            rescued: folders::state().map(|state| {
                state.join("crumbfs/rescued").join(text::shorten(name.trim_end_matches('_'), 200).as_ref())
            }),
            snapshots: self.snapshots(),
            log,
        }
    }

    pub fn workspace(&self) -> Result<Workspace> {
        let (repository, folder) = self.repository.clone().zip(self.snapshots()).ok_or_else(outside_git)?;
        Ok(Workspace { repository, folder })
    }

    /// They are in git's own folder wherever the store is, since no command that cleans a work tree goes there.
    fn snapshots(&self) -> Option<SnapshotFolder> {
        let git = self.repository.as_ref()?;
        let home = folders::home().ok().map(|home| resolve(&home));
        Some(SnapshotFolder { path: git.common.join("crumbfs").join("snapshots"), home })
    }

    /// Where mounts take their callers' locks. Several clones may mount one PostgreSQL store, so its file is in the
    /// user's state folder.
    pub fn lock_file(&self) -> PathBuf {
        let state = folders::state().filter(|_| self.location.file().is_none());
        let shared = state.map(|state| state.join("crumbfs/locks"));
        match shared.filter(|folder| std::fs::create_dir_all(folder).is_ok()) {
            Some(folder) => folder.join(text::slug(&self.location.to_string(), 200)),
            None => self.log_file().with_extension("locks"),
        }
    }

    /// Where a mount keeps its log.
    pub fn log_file(&self) -> PathBuf {
        match (self.location.file(), &self.repository) {
            (Some(file), _) => file.with_extension("log"),
            (None, Some(git)) => git.common.join("crumbfs/store.log"),
            (None, None) => self.top.join(".crumbs.log"),
        }
    }
}

/// It lists `top`, because a `stat` of the mount point would hang if the mount did not answer.
pub fn has_mount_point(top: &Path) -> bool {
    top.read_dir().into_iter().flatten().flatten().any(|entry| entry.file_name() == MOUNT_POINT)
}

pub(super) fn current_dir() -> Result<PathBuf> {
    env::current_dir().map_err(|error| Error::io("find the current directory", &error))
}
