//! Earlier versions: listing, reverting and erasing them.

use std::fmt;

use clap::Args;
use serde::Serialize;

use super::{Command, Runner, WriteKind};
use crate::model::change::Seq;
use crate::model::time::{Span, Time};
use crate::model::{Result, text};
use crate::ops::trim::{self, Trimmed};
use crate::ops::undo::{self, Selection};
use crate::store::Tx;
use crate::tree::{self, history};
use crate::view::log::Log;

#[derive(Args)]
pub struct ListVersions {
    /// A path as under .crumbs, such as tasks/42/progress
    pub path: String,
}

#[derive(Serialize)]
pub struct VersionEntry {
    /// Its name under `.history`.
    version: String,
    at: Time,
    actor: Option<String>,
    what: &'static str,
    size: Option<usize>,
    #[serde(skip)]
    local_time: String,
}

impl fmt::Display for VersionEntry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { version, local_time, what, .. } = self;
        write!(
            f,
            "{version}  {local_time}  {}  {what}",
            text::one_line(self.actor.as_deref().unwrap_or("-"))
        )?;
        self.size.map_or(Ok(()), |size| write!(f, ", {}", text::count(size, "byte")))
    }
}

impl Command for ListVersions {
    type Output = Vec<VersionEntry>;

    fn run(self, runner: &Runner) -> Result<Vec<VersionEntry>> {
        runner.read(|reader| {
            let (file, mut entries) = (history::locate(reader, &self.path)?, Vec::new());
            let mut push = |version: String,
                            at: Time,
                            actor: Option<String>,
                            what: &'static str,
                            size: Option<usize>| {
                entries.push(VersionEntry {
                    version,
                    at,
                    actor,
                    what,
                    size,
                    local_time: at.local(reader.zone()),
                });
            };
            for saved in history::versions(reader, &file)? {
                let actor = reader.commit(saved.seq)?.map(|commit| commit.actor);
                push(saved.seq.to_string(), saved.at, actor, saved.what, saved.size);
            }
            for draft in history::drafts(reader, &file)? {
                let size = reader.draft(draft.id)?.map(|bytes| bytes.len());
                push(draft.draft_name(), draft.at, None, draft.outcome.name(), size);
            }
            entries.sort_by_key(|entry| entry.at);
            Ok(entries)
        })
    }
}

#[derive(Args)]
pub struct Undo {
    /// A change's number, from `crumbfs log`
    #[arg(group = "which")]
    pub seq: Option<Seq>,
    /// The last N changes that are not undone yet [default: 1]
    #[arg(long, group = "which", value_name = "N")]
    pub last: Option<usize>,
    /// All changes since a time, or within an age such as 5m
    #[arg(long, group = "which", value_name = "TIME")]
    pub since: Option<String>,
    /// Only show what would be reverted
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Undone {
    changes: Log,
    #[serde(skip)]
    dry_run: bool,
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:\n{}", if self.dry_run { "Would revert" } else { "Reverted" }, self.changes)
    }
}

impl Command for Undo {
    type Output = Undone;

    fn run(self, runner: &Runner) -> Result<Undone> {
        runner.transact(WriteKind::durable_unless(self.dry_run), |tx| {
            let selection = match (self.seq, &self.since) {
                (Some(seq), _) => Selection::Seq(seq),
                (_, Some(since)) => Selection::Since(
                    Span::parse(since)
                        .map(|age| tx.now.minus(age))
                        .or_else(|_| Time::parse(since, tx.zone()))?,
                ),
                _ => Selection::Last(self.last.unwrap_or(1)),
            };
            undo::undo(tx, &selection)
                .map(|commits| Undone { changes: Log::of(tx, commits), dry_run: self.dry_run })
        })
    }
}

#[derive(Args)]
pub struct Purge {
    /// A path as under .crumbs, such as tasks/42/progress
    pub path: String,
}

impl Command for Purge {
    type Output = Erased;

    fn run(self, runner: &Runner) -> Result<Erased> {
        erase(runner, |tx| tree::purge(tx, &self.path))
    }
}

#[derive(Args)]
pub struct Trim {
    /// Such as 90d
    #[arg(long, value_name = "AGE")]
    pub older_than: String,
}

impl Command for Trim {
    type Output = Erased;

    fn run(self, runner: &Runner) -> Result<Erased> {
        let age = Span::parse(&self.older_than)?;
        erase(runner, |tx| trim::gc(tx, age))
    }
}

#[derive(Serialize)]
pub struct Erased {
    #[serde(flatten)]
    counts: Trimmed,
    /// Copies that crumbfs made by itself, and that may still hold what was erased.
    upgrade_backups: Vec<String>,
}

fn erase(runner: &Runner, work: impl FnMut(&mut Tx) -> Result<Trimmed>) -> Result<Erased> {
    let counts = runner.transact(WriteKind::Durable, work)?;
    runner.store().compact()?;
    Ok(Erased { counts, upgrade_backups: runner.store().upgrade_backups() })
}

impl fmt::Display for Erased {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Trimmed { versions, drafts, is_synced } = self.counts;
        write!(
            f,
            "Erased {} and {}. ",
            text::count(versions as usize, "version"),
            text::count(drafts as usize, "draft")
        )?;
        writeln!(f, "Backups and exports made earlier still have them.")?;
        if is_synced {
            writeln!(f, "Whatever was pushed stays on the git remote, and on the machines that pulled it.")?;
        }
        self.upgrade_backups.iter().try_for_each(|backup| {
            writeln!(f, "An upgrade left a backup at {backup}. Delete it if you no longer need it.")
        })
    }
}
