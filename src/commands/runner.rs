//! The one place that begins a transaction and records a refusal.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use super::target::Target;
use crate::git::Repository;
use crate::model::caller::{Caller, CallerSession, Channel, Checkout};
use crate::model::claim::holder;
use crate::model::history::change::Seq;
use crate::model::problem::{Outcome, Problem};
use crate::model::session::Clues;
use crate::model::task::name;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, TaskId};
use crate::ops::{session, task};
use crate::store::{Observations, Reader, Reads, Store, Tx};
use crate::tree::{Dir, File};
use crate::view::task::task_line::TaskLines;

pub trait Command {
    type Output: Serialize;

    fn run(self, runner: &Runner) -> Result<Self::Output>;
}

/// An open store, and who is using it.
pub struct Runner {
    store: Arc<Store>,
    caller: Caller,
    repository: Option<Repository>,
    /// What was seen of this machine while the caller was traced.
    observations: Observations,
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

impl Runner {
    /// `repository` is the caller's work tree, if that is in git.
    pub fn new(store: Arc<Store>, caller: Caller, repository: Option<Repository>) -> Self {
        Self {
            store,
            caller,
            repository,
            observations: Observations::default(),
            warnings: Mutex::default(),
            seen: None,
            last_change: Mutex::default(),
        }
    }

    /// A runner for another request, from the same work tree.
    fn for_caller(&self, caller: Caller) -> Self {
        Self::new(Arc::clone(&self.store), caller, self.repository.clone())
    }

    /// A runner for one request, under this agent's name if one is given.
    pub fn acting_as(&self, name: Option<&str>) -> Result<Self> {
        let name = name.map(holder::agent_name).transpose()?;
        Ok(self.for_caller(self.caller.named(name.as_deref())))
    }

    pub fn in_session(&self, session: Option<CallerSession>) -> Self {
        self.for_caller(Caller { session, ..self.caller.clone() })
    }

    /// A runner for the session that a request comes from, if it comes from one.
    pub fn traced_to(&self, clues: &dyn Clues) -> Result<Self> {
        let (runner, ()) = self.traced_and_read(clues, |_| ())?;
        Ok(runner)
    }

    /// The same, with what `read` finds for that caller in the same snapshot.
    pub fn traced_and_read<T>(
        &self,
        clues: &dyn Clues,
        read: impl FnOnce(&Reader) -> T,
    ) -> Result<(Self, T)> {
        self.read(|reader| {
            let mut runner = self.in_session(session::tracing::trace(reader, clues)?);
            let found = read(&reader.for_caller(&runner.caller));
            runner.observations = reader.observations();
            Ok((runner, found))
        })
    }

    /// A server stays where it was started, while its session may move to another work tree of the same
    /// repository. This returns a runner for that one.
    pub fn following_session(mut self) -> Self {
        if let Some(session) = &self.caller.session
            && let Some(here) = &self.repository
            && session.tree != self.caller.tree()
            && let Some(there) = Repository::at(Path::new(&session.tree))
            && there.common == here.common
        {
            self.caller.top.clone_from(&there.top);
            self.repository = Some(there);
        }
        self
    }

    pub fn through(mut self, channel: Channel) -> Self {
        self.caller.channel = channel;
        self
    }

    /// A runner whose results will be read as JSON.
    pub fn wanting_times(mut self, wants_times: bool) -> Self {
        self.caller.wants_times = wants_times;
        self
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

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn now(&self) -> Time {
        self.store.clock().now()
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// What the caller's work tree has checked out now.
    pub fn checkout(&self) -> Checkout {
        match &self.repository {
            Some(repository) => repository.checkout(),
            None => self.caller.checkout.clone(),
        }
    }

    /// The caller, for a transaction that may change the log.
    pub fn author(&self) -> Caller {
        Caller { checkout: self.checkout(), ..self.caller.clone() }
    }

    pub fn run<C: Command>(&self, command: C) -> Result<C::Output> {
        let name = std::any::type_name::<C>().rsplit("::").next();
        tracing::debug_span!("command", name).in_scope(|| command.run(self))
    }

    pub(super) fn warn(&self, warning: Error) {
        self.warnings.lock().push(warning);
    }

    /// The warnings of the commands that succeeded.
    pub fn take_warnings(&self) -> Vec<Error> {
        std::mem::take(&mut self.warnings.lock())
    }

    pub fn read<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.store.read(&self.caller, read)
    }

    /// Runs `work` as one transaction. Recording a refusal is left to the caller.
    pub fn transact<T>(&self, kind: WriteKind, mut work: impl FnMut(&mut Tx) -> Result<T>) -> Result<T> {
        // Through one trait object, the store's write path is compiled once and not for every command.
        let mut value = None;
        self.transact_until_observed(kind, &mut |tx| {
            value = Some(work(tx)?);
            Ok(())
        })?;
        value.ok_or_else(|| {
            Kind::Unavailable.because("crumbfs hit a bug: a write never ran", "please report it")
        })
    }

    /// Runs `work` again for as long as it has [questions](Observations) about this machine.
    fn transact_until_observed(
        &self,
        kind: WriteKind,
        work: &mut dyn FnMut(&mut Tx) -> Result<()>,
    ) -> Result<()> {
        let mut observations = self.observations.clone();
        loop {
            let result = self.transact_once(kind, &mut |tx| {
                tx.recall(observations.clone());
                let result = work(tx);
                observations = tx.observations();
                result
            });
            if !observations.has_questions() {
                return result;
            }
            self.store.observe(&mut observations);
        }
    }

    fn transact_once(&self, kind: WriteKind, work: &mut dyn FnMut(&mut Tx) -> Result<()>) -> Result<()> {
        match kind {
            WriteKind::Durable => self.store.write(&self.author(), work),
            WriteKind::DryRun => self.store.dry_run(&self.caller, work),
            WriteKind::Renewal => match self.store.write_unsynced(&self.caller, &mut *work)? {
                Some(()) => Ok(()),
                None => self.store.write(&self.author(), work),
            },
        }
    }

    /// See [`Store::write_ahead`].
    pub fn ahead(&self, work: &mut dyn FnMut(&mut Tx) -> Result<Option<TaskId>>) -> Result<Option<TaskId>> {
        if self.store.location().file().is_some() {
            return Ok(None);
        }
        self.store.write_ahead(&self.author(), Reads::Latest, work)
    }

    /// Runs `work` as one transaction. If it is refused, `errors` gets an entry for each of the `targets`.
    pub(super) fn write<T, I: IntoIterator<Item = Target>>(
        &self,
        kind: WriteKind,
        mut work: impl FnMut(&mut Tx) -> Result<T>,
        targets: impl FnOnce() -> I,
    ) -> Result<T> {
        let work = |tx: &mut Tx| {
            self.check_as_seen(tx)?;
            let value = work(tx)?;
            Ok((value, tx.own_change(), std::mem::take(&mut tx.warnings)))
        };
        match self.transact(kind, work) {
            Ok((value, change, warnings)) => {
                self.warnings.lock().extend(warnings);
                *self.last_change.lock() = change;
                self.store.record_held(&self.caller);
                Ok(value)
            }
            Err(error) => {
                if kind != WriteKind::DryRun {
                    for target in targets() {
                        self.report(Outcome::Refused, target, error.clone());
                    }
                }
                Err(error)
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
                let mix_up = task::mix_up_of_numbers(tx, name, *id)?;
                tx.warnings.extend(mix_up);
            }
            TaskLines::of_ids(tx, &ids)
        };
        let dir = || current.get().map(|name| format!("{}/{}", Dir::Tasks, name.trim()));
        self.write(kind, work, || dir().map(targets).into_iter().flatten())
    }

    /// Puts a problem in `errors`, and returns its error. A name that is merely missing is left out.
    pub fn report(&self, outcome: Outcome, mut target: Target, error: Error) -> Error {
        if target.is_unresolved {
            target = self.read(|reader| target.clone().resolve(reader)).unwrap_or(target);
        }
        // The cause may quote what was written, and `purge` does not reach the log file.
        tracing::info!("{} {}: {:?}", outcome.name(), target.path, error.kind);
        let problem =
            Problem::new(outcome, target.path, target.task, &error, self.now()).keeping(target.draft);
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
