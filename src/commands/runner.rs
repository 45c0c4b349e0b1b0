//! The one place that names the caller, begins a transaction and records a refusal.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use crate::git::{Contents, Repository};
use crate::model::claim::lease;
use crate::model::history::change::Seq;
use crate::model::problem::{Outcome, Problem};
use crate::model::session::machine::Process;
use crate::model::session::{Identity, Requester};
use crate::model::task::name;
use crate::model::{Error, Kind, Result, TaskId};
use crate::ops::session::identity;
use crate::ops::task;
use crate::platform::Client;
use crate::store::{Caller, FileHashes, Reader, Reads, Store, Tx};
use crate::tree::{self, Dir, File, Node};
use crate::view::task::task_line::TaskLines;

pub trait Command {
    type Output: Serialize;

    fn run(self, runner: &Runner) -> Result<Self::Output>;
}

/// An open store, and who is using it.
pub struct Runner {
    store: Arc<Store>,
    caller: Caller,
    warnings: Mutex<Vec<Error>>,
    /// A task, and its [state's stamp](TaskLine::state_stamp) when the caller last saw it.
    seen: Option<(TaskId, u64)>,
    last_change: Mutex<Option<Seq>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// On disk before it returns.
    Durable,
    /// Usually only a lease's renewal or a temporary file, which need no disk sync. It is durable if it changes the log.
    Renewal,
    /// Run, and then rolled back.
    DryRun,
}

impl WriteKind {
    pub fn of_save(file: &File) -> Self {
        if file.may_renew() || matches!(file, File::Scratch(_, name) if name::is_temporary(name)) {
            Self::Renewal
        } else {
            Self::Durable
        }
    }

    pub(super) fn durable_unless(dry_run: bool) -> Self {
        if dry_run { Self::DryRun } else { Self::Durable }
    }
}

/// The file or directory that a write tried to change. `errors` lists a refusal under its path.
pub struct Target {
    path: String,
    task: Option<TaskId>,
    /// Whether `path` is as the user gave it, perhaps with an alias in it.
    is_unresolved: bool,
    draft: Vec<u8>,
}

impl Target {
    pub fn new(path: String, task: Option<TaskId>) -> Self {
        Self { path, task, is_unresolved: false, draft: Vec::new() }
    }

    pub fn file(file: &File) -> Self {
        Self::new(file.to_string(), file.task())
    }

    pub(super) fn path(path: impl Into<String>) -> Self {
        Self { is_unresolved: true, ..Self::new(path.into(), None) }
    }

    /// Keeps the bytes that were not saved, under `.history`.
    pub fn keeping(self, draft: impl Into<Vec<u8>>) -> Self {
        Self { draft: draft.into(), ..self }
    }

    /// Resolves the path to the one that the mount would report. The draft is kept only for a stored file,
    /// because nothing else has a place in `.history`.
    fn resolve(self, reader: &Reader) -> Result<Self> {
        match tree::history::locate(reader, &self.path)
            .map(Node::File)
            .or_else(|_| tree::node_at(reader, &self.path))
        {
            Ok(Node::File(file)) if file.is_writable() && file != File::Next => {
                Ok(Self::file(&file).keeping(self.draft))
            }
            Ok(Node::File(file)) => Ok(Self::file(&file)),
            Ok(Node::Dir(dir)) => Ok(Self::new(dir.to_string(), dir.live_task().map(|task| task.id))),
            Err(error) if error.kind.is_system_failure() => Err(error),
            _ => Ok(Self::new(self.path, None)),
        }
    }
}

impl Runner {
    pub fn new(store: Arc<Store>, caller: Caller) -> Self {
        Self { store, caller, warnings: Mutex::default(), seen: None, last_change: Mutex::default() }
    }

    /// A runner for one request, under this agent's name if one is given.
    pub fn acting_as(&self, name: Option<&str>) -> Result<Self> {
        let name = name.map(lease::agent_name).transpose()?;
        Ok(Self::new(Arc::clone(&self.store), self.caller.named(name.as_deref())))
    }

    /// A runner for the session that a request comes from, if it comes from one.
    pub fn traced_to(&self, requester: impl FnOnce() -> Requester) -> Result<Self> {
        self.traced_and_read(|_| requester(), |_| ()).map(|(runner, ())| runner)
    }

    /// The same, with what `read` finds for that session in the same snapshot. See [`identity::identify`] for `requester`.
    pub fn traced_and_read<T>(
        &self,
        requester: impl FnOnce(&[&Process]) -> Requester,
        read: impl FnOnce(&Reader) -> T,
    ) -> Result<(Self, T)> {
        self.read(|reader| {
            let runner = self.in_session(identity::identify(reader, requester)?);
            let found = read(&reader.for_caller(&runner.caller));
            Ok((runner, found))
        })
    }

    pub fn in_session(&self, session: Option<Identity>) -> Self {
        Self::new(Arc::clone(&self.store), Caller { session, ..self.caller.clone() })
    }

    /// For the process that serves a mount, which must never wait on that mount.
    pub fn inside_mount(self, client: Client) -> Self {
        let caller = Caller {
            uses_files: Arc::new(move || client == Client::Kernel),
            finder_files: Some(Arc::default()),
            ..self.caller
        };
        Self { caller, ..self }
    }

    /// A server stays where it was started, while its session may move to another work tree of the same
    /// repository. This returns a runner for that one.
    pub fn following_session(self) -> Self {
        let moved_to = self.caller.session.as_ref().filter(|session| session.tree != self.caller.tree());
        let Some(there) = moved_to.and_then(|session| Repository::at(Path::new(&session.tree))) else {
            return self;
        };
        if Repository::at(&self.caller.top).is_none_or(|here| here.common != there.common) {
            return self;
        }
        let caller =
            Caller { top: there.top.clone(), checkout: Arc::new(move || there.checkout()), ..self.caller };
        Self::new(self.store, caller)
    }

    pub fn on_connection(self, connection: String) -> Self {
        Self { caller: Caller { connection: Some(connection), ..self.caller }, ..self }
    }

    pub fn relayed(self) -> Self {
        Self { caller: Caller { is_relayed: true, ..self.caller }, ..self }
    }

    /// A runner whose results will be read as JSON.
    pub fn wanting_times(self, wants_times: bool) -> Self {
        Self { caller: Caller { wants_times, ..self.caller }, ..self }
    }

    /// A runner whose commands are refused once this task's state no longer has this stamp.
    pub fn having_seen(self, id: TaskId, state_stamp: u64) -> Self {
        Self { seen: Some((id, state_stamp)), ..self }
    }

    fn check_as_seen(&self, reader: &Reader) -> Result<()> {
        let Some((id, stamp)) = self.seen else { return Ok(()) };
        let lines = TaskLines::of_ids(reader, &[id])?;
        let Some(task) = lines.0.first().filter(|task| task.state_stamp() != stamp) else { return Ok(()) };
        let holder = task.owner.as_ref().map_or(String::new(), |name| format!(", held by {name}"));
        let state = task.holdup().unwrap_or_else(|| task.status.name().to_owned());
        Err(Kind::Busy.because(
            format!("task {id} has changed since it was shown (now {state}{holder})"),
            "look at it again, and repeat this if it still applies",
        ))
    }

    /// The number in the log of the last change that a command made.
    pub fn last_change(&self) -> Option<Seq> {
        *self.last_change.lock()
    }

    /// The store and the files beside it. They may lie in the work tree, and are no part of its code.
    pub(super) fn own_files(&self) -> Vec<PathBuf> {
        let (store, log) =
            (self.store.location().file(), self.store.side_files().map(|files| files.log.clone()));
        store.map(Path::to_owned).into_iter().chain(log).chain([self.caller.trail.0.clone()]).collect()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The store's format.
    pub fn format(&self) -> Result<u32> {
        self.read(|reader| Ok(reader.versions()?.format))
    }

    pub fn run<C: Command>(&self, command: C) -> Result<C::Output> {
        command.run(self)
    }

    /// The warnings of the commands that succeeded.
    pub fn take_warnings(&self) -> Vec<Error> {
        std::mem::take(&mut self.warnings.lock())
    }

    pub fn read<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.store.read(&self.caller, read)
    }

    /// Runs `work` as one transaction. Recording a refusal is left to the caller. If `work` fails for lack of a work
    /// tree's hash, the tree is hashed outside the lock and `work` runs again; see [`FileHashes`].
    pub fn transact<T>(&self, kind: WriteKind, mut work: impl FnMut(&mut Tx) -> Result<T>) -> Result<T> {
        // Through one trait object, the store's write path is compiled once and not for every command.
        let (mut value, mut hashes) = (None, FileHashes::default());
        loop {
            let work: &mut dyn FnMut(&mut Tx) -> Result<()> = &mut |tx| {
                tx.file_hashes = std::mem::take(&mut hashes);
                let result = work(tx).map(|done| value = Some(done));
                hashes = std::mem::take(&mut tx.file_hashes);
                result
            };
            let result = match kind {
                WriteKind::Durable => self.store.write(&self.caller, work),
                WriteKind::Renewal => self.store.renew(&self.caller, work),
                WriteKind::DryRun => self.store.dry_run(&self.caller, work),
            };
            let Some(tree) = hashes.wanted.take().filter(|_| result.is_err()) else { break result };
            let hash = Contents::read(Path::new(&tree), &self.own_files()).map(|contents| contents.hash());
            hashes.known.insert(tree, hash);
        }?;
        value.ok_or_else(|| {
            Kind::Unavailable.because("crumbfs hit a bug: a write never ran", "please report it")
        })
    }

    /// See [`Store::write_ahead`].
    pub fn ahead(&self, work: &mut dyn FnMut(&mut Tx) -> Result<Option<TaskId>>) -> Result<Option<TaskId>> {
        self.store.write_ahead(&self.caller, Reads::Latest, work)
    }

    /// Runs `work` as one transaction. If it is refused, `errors` gets an entry for each of the `targets`.
    pub(super) fn write<T, I: IntoIterator<Item = Target>>(
        &self,
        kind: WriteKind,
        mut work: impl FnMut(&mut Tx) -> Result<T>,
        targets: impl FnOnce() -> I,
    ) -> Result<T> {
        let work = |tx: &mut Tx| {
            let value = self.check_as_seen(tx).and_then(|()| work(tx))?;
            let change = tx.has_changes().then(|| tx.next_seq()).transpose()?;
            Ok((value, change, std::mem::take(&mut tx.warnings)))
        };
        match self.transact(kind, work) {
            Ok((value, change, warnings)) => {
                self.warnings.lock().extend(warnings);
                *self.last_change.lock() = change;
                self.store.record_held(&self.caller);
                Ok(value)
            }
            Err(error) => {
                let targets = targets().into_iter().filter(|_| kind != WriteKind::DryRun);
                Err(targets.fold(error, |error, target| self.report(Outcome::Refused, target, error)))
            }
        }
    }

    /// Changes each of the named tasks, all in one transaction, and returns them as they are afterwards.
    /// `targets` receives the directory of the task that was refused.
    pub(super) fn write_each<I: IntoIterator<Item = Target>>(
        &self,
        kind: WriteKind,
        names: &[String],
        change: impl Fn(&mut Tx, TaskId) -> Result<()>,
        targets: impl FnOnce(String) -> I,
    ) -> Result<TaskLines> {
        let current = std::cell::Cell::new(names.first());
        let work = |tx: &mut Tx| {
            // An alias can change its meaning when a task is archived, so all are looked up first.
            let named = names.iter().inspect(|name| current.set(Some(name)));
            let ids: Vec<TaskId> = named.map(|name| Ok(task::lookup(tx, name)?.id)).collect::<Result<_>>()?;
            for (name, id) in names.iter().zip(&ids) {
                current.set(Some(name));
                change(tx, *id)?;
            }
            TaskLines::of_ids(tx, &ids)
        };
        let dir = || current.get().map(|name| format!("{}/{}", Dir::Tasks, name.trim()));
        self.write(kind, work, || dir().map(targets).into_iter().flatten())
    }

    /// Puts a problem in `errors`, and returns its error. A name that is merely missing is left out.
    pub fn report(&self, outcome: Outcome, mut target: Target, error: Error) -> Error {
        if target.is_unresolved {
            let copy = Target::path(&target.path).keeping(target.draft.clone());
            target = self.read(|reader| copy.resolve(reader)).unwrap_or(target);
        }
        // The cause may quote what was written, and `purge` does not reach the log file.
        tracing::info!("{} {}: {:?}", outcome.name(), target.path, error.kind);
        let problem = Problem::new(outcome, target.path, target.task, &error, self.store.clock().now())
            .keeping(target.draft);
        if error.kind != Kind::NotFound || problem.has_draft {
            self.store.report(
                &self.caller,
                Problem { session: self.caller.session_to_tell(), ..problem },
                error.kind,
            );
        }
        error
    }
}
