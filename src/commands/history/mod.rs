//! Earlier versions: listing and reverting them.

pub mod erase;

use std::fmt;

use clap::Args;
use serde::Serialize;

use super::{Command, Runner, WriteKind};
use crate::model::history::change::Seq;
use crate::model::time::Time;
use crate::model::{Result, text};
use crate::ops::history::undo::{self, Reverted, Selection};
use crate::tree::history;
use crate::view::history::log::Log;

#[derive(Args)]
pub struct ListVersions {
    /// A path as under .crumbs, such as tasks/42/progress
    #[arg(value_parser = super::files::tree_path)]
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
    #[serde(skip)]
    has_effect: bool,
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let heading = match (self.has_effect, self.dry_run) {
            (false, _) => "Every file is already as it was before",
            (true, true) => "Would revert",
            (true, false) => "Reverted",
        };
        write!(f, "{heading}:\n{}", self.changes)
    }
}

impl Command for Undo {
    type Output = Undone;

    fn run(self, runner: &Runner) -> Result<Undone> {
        runner.transact(WriteKind::durable_unless(self.dry_run), |tx| {
            let selection = match (self.seq, &self.since) {
                (Some(seq), _) => Selection::Seq(seq),
                (_, Some(since)) => Selection::Since(tx.calendar().past(since)?),
                _ => Selection::Last(self.last.unwrap_or(1)),
            };
            let Reverted { commits, has_effect } = undo::undo(tx, &selection)?;
            Ok(Undone { changes: Log::of(tx, commits), dry_run: self.dry_run, has_effect })
        })
    }
}
