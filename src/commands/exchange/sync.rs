//! Syncing through a git remote.

use clap::Args;

use crate::commands::files::SettleFiles;
use crate::commands::{Command, Runner, WriteKind};
pub use crate::exchange::sync::RemoteTracker;
use crate::exchange::sync::{self, Remote, SyncRequest, Turn};
use crate::model::problem::{Outcome, Problem};
use crate::model::{Error, Result};
use crate::tree::purge::purge_refusals;

#[derive(Args)]
pub struct SyncRemote {
    /// A git remote's name or URL [default: the one that this store uses, or else the only one]
    pub remote: Option<String>,
    /// Use this branch from now on, for a remote that takes only branches. '' forgets it
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// Join a remote that has its own tasks: give this store's tasks new numbers, keeping their history and links
    #[arg(long)]
    pub renumber: bool,
    /// Keep at least this many task numbers reserved, as before a large import
    #[arg(long, value_name = "N", default_value_t = sync::SPARE, value_parser = clap::value_parser!(u64).range(..=100_000_000))]
    pub reserve: u64,
    /// Push this file although it seems to have a secret. Only a person can say so
    #[arg(long, value_name = "PATH", value_parser = crate::commands::files::tree_path)]
    pub allow_secret: Vec<String>,
    #[arg(skip = true)]
    pub pull: bool,
    #[arg(skip = true)]
    pub push: bool,
}

impl SyncRemote {
    pub fn pull_from(remote: String) -> Self {
        Self {
            remote: Some(remote),
            branch: None,
            renumber: false,
            reserve: sync::SPARE,
            allow_secret: Vec::new(),
            pull: true,
            push: false,
        }
    }
}

impl Command for SyncRemote {
    type Output = sync::SyncReport;

    fn run(self, runner: &Runner) -> Result<sync::SyncReport> {
        let top = &runner.caller().top;
        let request = SyncRequest {
            pull: self.pull,
            push: self.push,
            spare: self.reserve,
            branch: self.branch.as_deref(),
            renumber: self.renumber,
            is_named: self.remote.is_some(),
            allowed: &self.allow_secret,
        };
        let remote = match &self.remote {
            Some(named) => named.clone(),
            None => runner.read(|reader| sync::usual_remote(reader, top))?,
        };
        sync_with(runner, &remote, request, &Turn::wait(top)?)
    }
}

pub fn sync_with(
    runner: &Runner,
    remote: &str,
    request: SyncRequest,
    turn: &Turn,
) -> Result<sync::SyncReport> {
    runner.run(SettleFiles)?;
    sync::run(runner.store(), &runner.author(), &Remote::new(&runner.caller().top, remote), request, turn)
}

/// What `crumbfs config sync auto` runs.
pub struct SyncUnattended;

impl Command for SyncUnattended {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let top = &runner.caller().top;
        let Some(turn) = Turn::wait_unless_queued(top)? else { return Ok(()) };
        let remotes = runner.read(|reader| sync::usual_remotes(reader, top))?;
        remotes
            .iter()
            .map(|remote| sync_with(runner, remote, SyncRequest::PLAIN, &turn).map(drop))
            .fold(Ok(()), Result::and)
    }
}

/// Nobody sees such a sync fail, so this puts its error in `errors`, in place of the last one.
pub struct NoteFailedSync(pub Error);

impl Command for NoteFailedSync {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        const PATH: &str = "sync";
        runner.transact(WriteKind::Durable, |tx| {
            purge_refusals(tx, PATH)?;
            tx.record_problem(&Problem::new(Outcome::Refused, PATH.to_owned(), None, &self.0, tx.now))
        })
    }
}

/// Keeps what a remote said of its tasks, for `resume`.
pub struct NoteRemoteTracker(pub RemoteTracker);

impl Command for NoteRemoteTracker {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        runner.transact(WriteKind::Durable, |tx| self.0.save(tx))
    }
}

/// Asks for what was kept, if the store has yet to pull.
pub struct RecallRemoteTracker;

impl Command for RecallRemoteTracker {
    type Output = Option<RemoteTracker>;

    fn run(self, runner: &Runner) -> Result<Option<RemoteTracker>> {
        runner.read(sync::unpulled)
    }
}
