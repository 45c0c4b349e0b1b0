//! A snapshot to read from, and a transaction to write in. [`Tx::apply`] is the only way to change a value.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use jiff::tz::TimeZone;

use super::database::Database;
use super::driver::{Connection, params, required};
use super::graph::stale::Stale;
use super::observations::{Observations, not_yet_observed};
use super::read_cache::{LogEnd, ReadCache};
use super::surroundings::Transcripts;
use crate::local::snapshots::Snapshots;
use crate::local::trail::TrailFolder;
use crate::model::calendar::Calendar;
use crate::model::caller::{Caller, CallerSession};
use crate::model::claim::lease::LeaseSettings;
use crate::model::history::change::{Address, Commit, CommitId, Edit, Scope, Seq, edits_of};
use crate::model::request::Author;
use crate::model::session::machine::Moment;
use crate::model::task::record::{NOTES, TaskRecord};
use crate::model::time::Time;
use crate::model::{Error, Result, TaskId, limits, text};
use crate::platform::Machine;

pub struct Reader<'a> {
    pub(super) database: &'a Database,
    pub(super) sql: &'a dyn Connection,
    pub(super) cache: RefCell<ReadCache>,
    pub(super) stale: RefCell<Stale>,
    pub(super) locking: Locking,
    pub(super) observations: Rc<RefCell<Observations>>,
    pub caller: Cow<'a, Caller>,
    pub now: Time,
    /// A task that may be edited although it is archived, because the edit was accepted before that.
    pub late_edit: Option<TaskId>,
}

/// How a transaction stands to the store's one write lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Locking {
    /// It only reads.
    Snapshot,
    Held,
    /// It runs [ahead](super::writer::ahead) of the lock.
    Ahead,
}

/// Differs between two snapshots whenever a view generated from them could differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StoreVersion {
    pub head: Seq,
    renewals: i64,
    problems: i64,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        database: &'a Database,
        sql: &'a dyn Connection,
        caller: &'a Caller,
        locking: Locking,
    ) -> Self {
        Self {
            database,
            sql,
            cache: RefCell::default(),
            stale: RefCell::default(),
            locking,
            observations: Rc::default(),
            caller: Cow::Borrowed(caller),
            now: database.surroundings.clock.now_preferring(sql.server_time()),
            late_edit: None,
        }
    }

    /// The same snapshot, for another caller.
    pub fn for_caller<'b>(&'b self, caller: &'b Caller) -> Reader<'b> {
        let reader = Reader::new(self.database, self.sql, caller, self.locking);
        reader.cache.borrow_mut().log_end.clone_from(&self.cache.borrow().log_end);
        Reader { now: self.now, observations: Rc::clone(&self.observations), ..reader }
    }

    pub(super) fn has_write_lock(&self) -> bool {
        self.locking == Locking::Held
    }

    pub fn machine(&self) -> &dyn Machine {
        &*self.database.surroundings.machine
    }

    pub fn trail(&self) -> TrailFolder {
        self.database.surroundings.side_files.trail()
    }

    pub fn transcripts(&self) -> &dyn Transcripts {
        &*self.database.surroundings.transcripts
    }

    /// Whether this is a mount that other users can read.
    pub fn is_seen_by_others(&self) -> bool {
        self.database.served.get().is_some_and(|served| served.is_shared.load(Ordering::Relaxed))
    }

    /// They are for their owner alone.
    pub fn snapshots(&self) -> Result<Snapshots> {
        match &self.database.surroundings.side_files.snapshots {
            Some(folder) if !self.is_seen_by_others() => folder.read(),
            _ => Snapshots::none(),
        }
    }

    pub fn zone(&self) -> &TimeZone {
        self.database.surroundings.clock.zone()
    }

    pub fn calendar(&self) -> Calendar {
        Calendar { now: self.now, zone: self.zone().clone() }
    }

    pub fn moment(&self) -> Moment {
        Moment { at: self.now, uptime: self.database.surroundings.clock.uptime() }
    }

    pub(super) fn log_end(&self) -> Result<LogEnd> {
        if let Some(log_end) = &self.cache.borrow().log_end {
            return Ok(log_end.clone());
        }
        let log_end = LogEnd::read(self.sql)?;
        self.cache.borrow_mut().log_end = Some(log_end.clone());
        Ok(log_end)
    }

    pub fn lease_settings(&self) -> Result<LeaseSettings> {
        Ok(self.log_end()?.lease_settings)
    }

    /// What to write as a commit's seq. With `None` the statement takes the next one itself.
    pub(super) fn known_seq(&self, seq: Seq) -> Option<Seq> {
        if self.locking == Locking::Ahead { None } else { Some(seq) }
    }

    /// The random id that tells this store from its replicas.
    pub fn origin(&self) -> Result<String> {
        Ok(self.log_end()?.origin)
    }

    /// The last commit's seq, or 0.
    pub fn head(&self) -> Result<Seq> {
        Ok(self.log_end()?.head)
    }

    /// The highest id in the log.
    pub fn latest_id(&self) -> Result<CommitId> {
        Ok(self.log_end()?.latest)
    }

    pub fn version(&self) -> Result<StoreVersion> {
        let select = "SELECT (SELECT max(seq) FROM commits), (SELECT max(id) FROM problems),
                             (SELECT CAST(sum(renewed % 1000000007) AS BIGINT) FROM claims WHERE is_current = 1)";
        let unrecorded = self.database.unrecorded.lock().len() as i64;
        required(self.sql.first(select, params![], |row| {
            let number = |column: usize| row.maybe_int(column).map(Option::unwrap_or_default);
            Ok(StoreVersion { head: number(0)?, problems: number(1)? + unrecorded, renewals: number(2)? })
        })?)
    }

    /// A local setting of this store.
    pub fn meta(&self, name: &str) -> Result<Option<String>> {
        self.sql.first("SELECT value FROM meta WHERE name = ?1", params![name], |row| row.string(0))
    }

    /// The local settings whose names match a `LIKE` pattern, each with its value.
    pub fn metas(&self, pattern: &str) -> Result<Vec<(String, String)>> {
        let select = "SELECT name, value FROM meta WHERE name LIKE ?1 ORDER BY name";
        self.sql.all(select, params![pattern], |row| Ok((row.string(0)?, row.string(1)?)))
    }
}

pub struct Tx<'a> {
    reader: Reader<'a>,
    events: Vec<(String, String)>,
    undoes: Vec<CommitId>,
    /// From [`warn`](Self::warn).
    pub warnings: Vec<Error>,
    pub has_closed_a_task: bool,
    /// The tasks that it has changed, and that are closed or were.
    pub(super) stale_closings: RefCell<BTreeSet<TaskId>>,
    /// Set by the first change: the commit's seq, its id and its number of changes.
    commit: Option<(Seq, CommitId, i64)>,
}

impl<'a> Deref for Tx<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl<'a> Tx<'a> {
    pub(super) fn new(reader: Reader<'a>) -> Self {
        Self {
            reader,
            events: Vec::new(),
            undoes: Vec::new(),
            warnings: Vec::new(),
            has_closed_a_task: false,
            stale_closings: RefCell::default(),
            commit: None,
        }
    }

    pub fn author(&self) -> Result<Author> {
        Ok(Author {
            name: self.caller.author_name().to_owned(),
            session: self.caller.session.as_ref().map(|session| session.principal.clone()),
            connection: self.caller.mcp_client().map(str::to_owned),
            origin: self.origin()?,
            host: self.caller.host.clone(),
            tree: self.caller.tree().into_owned(),
            at: self.now,
        })
    }

    /// Goes on under this agent's name.
    pub fn act_as(&mut self, name: &str) {
        self.reader.caller.to_mut().name = Some(name.to_owned());
    }

    /// Goes on as this session. Only a hook does, since it may be the one that registers its session.
    pub fn act_in(&mut self, session: CallerSession) {
        self.reader.caller.to_mut().session = Some(session);
    }

    /// Says what happened, for the log's line. The first event gives the commit its verb. A subject names
    /// tasks and paths and quotes no value, so a purged secret cannot linger in it.
    pub fn event(&mut self, verb: &str, subject: impl Into<String>) {
        self.events.push((verb.to_owned(), subject.into()));
    }

    /// Replaces the events so far with one that sums them up.
    pub fn set_summary(&mut self, verb: &str, subject: impl Into<String>) {
        self.events.clear();
        self.event(verb, subject);
    }

    pub fn allow_late_edit(&mut self, id: TaskId) {
        self.reader.late_edit = Some(id);
    }

    /// This is logged even if no value changes, so that the next undo goes further back.
    pub fn undoes(&mut self, commit: CommitId) -> Result<()> {
        self.undoes.push(commit);
        self.log_anyway()
    }

    /// Gives this transaction a line in the log, even if no value changes.
    pub fn log_anyway(&mut self) -> Result<()> {
        self.begin_commit().map(drop)
    }

    /// Runs `work`, and takes back all that it did unless `is_kept` accepts its result.
    pub fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T,
        is_kept: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        let caller = self.caller.clone();
        let commit = self.commit;
        let events = self.events.clone();
        let undoes = self.undoes.clone();
        let warnings = self.warnings.clone();
        let has_closed_a_task = self.has_closed_a_task;
        self.update_queue()?;
        self.sql.control("SAVEPOINT attempt")?;
        let result = work(self);
        if !is_kept(&result) {
            self.sql.roll_back("ROLLBACK TO attempt")?;
            self.cache.take();
            self.stale.take();
            self.reader.caller = caller;
            self.commit = commit;
            self.events = events;
            self.undoes = undoes;
            self.warnings = warnings;
            self.has_closed_a_task = has_closed_a_task;
        }
        self.sql.control("RELEASE attempt")?;
        Ok(result)
    }

    /// The number that this transaction's commit will have.
    pub fn next_seq(&self) -> Result<Seq> {
        Ok(self.head()? + 1)
    }

    /// The number of this transaction's commit, if it has changed anything.
    pub fn own_change(&self) -> Option<Seq> {
        self.commit.map(|(seq, ..)| seq)
    }

    pub fn has_changes(&self) -> bool {
        self.commit.is_some()
    }

    /// Logs a change, and updates the current value and the index.
    pub fn apply(&mut self, address: &Address, edit: Edit) -> Result<()> {
        self.log_and_apply(address, edit)?;
        match address.scope {
            Scope::Task(id) if address.name != NOTES => self.reindex(&self.record(id)?),
            _ => Ok(()),
        }
    }

    /// Applies the differences between a task's record as it was read and as it should be.
    pub fn apply_record(&mut self, before: &TaskRecord, after: &TaskRecord) -> Result<()> {
        for (address, edit) in edits_of(after, after.changed_since(before)) {
            self.log_and_apply(&address, edit)?;
        }
        if before == after { Ok(()) } else { self.reindex(after) }
    }

    fn begin_commit(&mut self) -> Result<(Seq, CommitId, i64)> {
        if let Some(commit) = self.commit {
            return Ok(commit);
        }
        let LogEnd { head, latest, .. } = self.log_end()?;
        Ok(*self.commit.insert((head + 1, CommitId::after(latest, self.now, super::random()?), 0)))
    }

    fn log_and_apply(&mut self, address: &Address, edit: Edit) -> Result<()> {
        let (seq, id, index) = self.begin_commit()?;
        self.commit = Some((seq, id, index + 1));
        let size = self.update_value(address, &edit, seq, self.now)?;
        limits::check_size(size)?;
        if address.scope == Scope::Config {
            self.cache.borrow_mut().log_end = None;
        }
        self.warn_of_secret(address, &edit)?;
        self.insert_latest_change(seq, index, address, &edit)
    }

    /// Returns its commit's id, if anything changed.
    pub(super) fn finish(&mut self) -> Result<Option<CommitId>> {
        if self.observations.borrow().has_questions() {
            return Err(not_yet_observed());
        }
        self.update_queue()?;
        let id = self.write_commit()?;
        self.update_closings()?;
        Ok(id)
    }

    fn write_commit(&mut self) -> Result<Option<CommitId>> {
        const SUBJECT_BYTES: usize = 400;
        let Some((seq, id, _)) = self.commit else { return Ok(None) };
        let (verb, mut subject) =
            self.events.first().cloned().unwrap_or_else(|| ("changed".to_owned(), String::new()));
        for (verb, more) in self.events.iter().skip(1).take(SUBJECT_BYTES) {
            subject.push_str(&format!("; {verb} {more}"));
        }
        self.insert_commit(&Commit {
            seq,
            id,
            origin: self.origin()?,
            at: self.now,
            actor: self.caller.author_name().to_owned(),
            host: self.caller.host.clone(),
            tree: self.caller.tree().into_owned(),
            branch: self.caller.checkout.branch.clone(),
            revision: self.caller.checkout.revision.clone(),
            verb,
            subject: text::one_line(&text::shorten(&subject, SUBJECT_BYTES)).into_owned(),
            undoes: self.undoes.clone(),
        })?;
        Ok(Some(id))
    }

    pub fn set_meta(&mut self, name: &str, value: &str) -> Result<()> {
        let upsert =
            "INSERT INTO meta (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2";
        self.sql.execute(upsert, params![name, value])
    }
}
