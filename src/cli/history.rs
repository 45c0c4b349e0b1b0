//! Earlier versions: showing, reverting and erasing them.

use clap::Subcommand;
use serde_json::json;

use super::output::Output;
use super::session::Session;
use crate::model::change::Seq;
use crate::model::time::{Span, Time};
use crate::model::{Result, text};
use crate::ops::trim::{self, Trimmed};
use crate::ops::undo::{self, Selection};
use crate::store::Reader;
use crate::tree::{self, history};
use crate::view::log::Log;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List a file's versions and kept drafts; read one at .history/PATH/VERSION
    #[command(after_help = "Example:\n  crumbfs history tasks/42/progress")]
    History { path: String },
    /// Revert the latest commits with a new one: anyone's, or with --as only that name's
    #[command(after_help = "Example:\n  crumbfs undo --since 5m")]
    Undo {
        /// A commit's number, from `crumbfs log`
        #[arg(group = "which")]
        seq: Option<Seq>,
        /// The last N commits that still stand [default: 1]
        #[arg(long, group = "which", value_name = "N")]
        last: Option<usize>,
        /// All since a time, or an age such as 5m
        #[arg(long, group = "which", value_name = "TIME")]
        since: Option<String>,
        /// Only show what would be reverted
        #[arg(long)]
        dry_run: bool,
    },
    /// Erase a file from the tree, its history and the store's free pages, for good
    #[command(after_help = "Example:\n  crumbfs purge tasks/42/progress")]
    Purge { path: String },
    /// Trim versions and drafts that were replaced long ago, for good
    #[command(after_help = "Example:\n  crumbfs gc --older-than 90d")]
    Gc {
        /// Such as 90d
        #[arg(long, value_name = "AGE")]
        older_than: String,
    },
}

impl Command {
    pub fn run(self, session: &Session, output: &Output) -> Result<()> {
        let clock = session.store.clock();
        match self {
            Self::History { path } => session.read(|reader| versions(reader, &path, output)),
            Self::Undo { seq, last, since, dry_run } => {
                let selection = match (seq, since) {
                    (Some(seq), _) => Selection::Seq(seq),
                    (_, Some(since)) => Selection::Since(
                        Span::parse(&since)
                            .map(|age| clock.now().minus(age))
                            .or_else(|_| Time::parse(&since, clock.zone()))?,
                    ),
                    _ => Selection::Last(last.unwrap_or(1)),
                };
                let undone = session.write_unless(dry_run, |tx| {
                    undo::undo(tx, &selection).map(|commits| Log::of(tx, commits))
                })?;
                output.either(
                    &undone,
                    format_args!("{}:\n{undone}", if dry_run { "Would revert" } else { "Reverted" }),
                )
            }
            Self::Purge { path } => erased(session, &session.write(|tx| tree::purge(tx, &path))?, output),
            Self::Gc { older_than } => {
                let age = Span::parse(&older_than)?;
                erased(session, &session.write(|tx| trim::gc(tx, age))?, output)
            }
        }
    }
}

fn versions(reader: &Reader, path: &str, output: &Output) -> Result<()> {
    let file = history::locate(reader, path)?;
    let mut rows = Vec::new();
    for version in history::versions(reader, &file)? {
        let actor = reader.commit(version.seq)?.map(|commit| commit.actor);
        rows.push((version.at, version.seq.to_string(), actor, version.what, version.size));
    }
    for draft in history::drafts(reader, &file)? {
        rows.push((
            draft.at,
            history::draft_name(&draft),
            None,
            draft.outcome.name(),
            reader.draft(draft.id)?.map(|bytes| bytes.len()),
        ));
    }
    rows.sort_by_key(|row| row.0);
    let json = rows.iter().map(|(at, version, actor, what, size)| json!({ "version": version, "at": at, "actor": actor, "what": what, "size": size }));
    let lines = rows.iter().map(|(at, version, actor, what, size)| {
        let size = size.map_or(String::new(), |size| format!(", {}", text::count(size, "byte")));
        format!(
            "{version}  {}  {}  {what}{size}",
            at.local(reader.zone()),
            text::one_line(actor.as_deref().unwrap_or("-"))
        )
    });
    output.either(&json.collect::<Vec<_>>(), text::join(lines, "\n"))
}

fn erased(session: &Session, trimmed: &Trimmed, output: &Output) -> Result<()> {
    session.store.compact()?;
    let elsewhere = match trimmed.is_synced {
        true => {
            "Whatever was pushed stays on the git remote and on the machines that pulled it, as it does in backups and exports."
        }
        false => "Backups and exports made earlier still have them.",
    };
    let (versions, drafts) =
        (text::count(trimmed.versions as usize, "version"), text::count(trimmed.drafts as usize, "draft"));
    output.either(trimmed, format_args!("Erased {versions} and {drafts}. {elsewhere}"))
}
