//! Erasing a secret, and old versions.

use std::collections::BTreeSet;
use std::fmt;
use std::fs;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use crate::commands::files::SettleFiles;
use crate::commands::work::Workspace;
use crate::commands::{Command, Runner, WriteKind};
use crate::exchange::sync;
use crate::model::history::mentions;
use crate::model::time::Span;
use crate::model::work::WorkPath;
use crate::model::{Kind, Result, text};
use crate::ops::history::trim::{self, Trimmed};
use crate::store::Tx;
use crate::tree::{self, history, purge};

const PATHS_SHOWN: usize = 20;
const CLEAR_OBJECTS: &str = "git for-each-ref --format='delete %(refname)' refs/crumbfs | git update-ref --stdin && git gc --prune=now";

#[derive(Args)]
pub struct Purge {
    /// A path as under .crumbs, such as tasks/42/progress. .snapshots/N/PATH erases PATH from every snapshot
    #[arg(value_parser = crate::commands::files::tree_path)]
    pub path: String,
}

#[derive(Default, Serialize)]
pub struct Erased {
    #[serde(flatten)]
    counts: Trimmed,
    /// Copies that crumbfs made by itself, and that may still hold what was erased.
    upgrade_backups: Vec<String>,
    /// Any other such files.
    other_copies: Vec<String>,
    /// Paths in the tree that have some of the same text.
    also_in: Vec<String>,
    /// The store, if the purged name stays in it.
    name_stays_in: Option<String>,
    /// Why `gc` could not free the space.
    not_rewritten: Option<String>,
    /// Whether all that was left to do was the end of an earlier purge.
    finished_earlier: bool,
    /// The files that were taken out of the snapshots.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    from_snapshots: BTreeSet<WorkPath>,
}

impl Command for Purge {
    type Output = Erased;

    fn run(self, runner: &Runner) -> Result<Erased> {
        if let Some(path) = tree::snapshots::path_in_any(&self.path) {
            return purge_from_snapshots(runner, &path);
        }
        runner.run(SettleFiles)?;
        let has_unfinished = runner.read(trim::unfinished_erasing)?.is_some();
        match self.erase(runner) {
            // An earlier run took the file out of the store, and could not rewrite the store's files.
            Err(error) if error.kind == Kind::NotFound && has_unfinished => {
                let left = forget_commands(runner);
                Ok(Erased { finished_earlier: true, ..compact(runner, Trimmed::default(), left)? })
            }
            result => result,
        }
    }
}

impl Purge {
    fn erase(&self, runner: &Runner) -> Result<Erased> {
        let (store, side_files) = (runner.store(), runner.store().side_files());
        let erase_refusals = |tx: &mut Tx| {
            let has_any = purge::purge_refusals(tx, &self.path)?;
            if has_any { trim::begin_erasing(tx).map(|()| true) } else { Ok(false) }
        };
        let file = match runner.read(|reader| history::locate(reader, &self.path)) {
            Err(error)
                if error.kind == Kind::NotFound && runner.transact(WriteKind::Durable, erase_refusals)? =>
            {
                let mut left = forget_commands(runner);
                left.extend(side_files.filter_log(|line| line.contains(&self.path)));
                return compact(runner, Trimmed::default(), left);
            }
            located => located?,
        };
        let path = file.to_string();
        let unsaved = side_files.unsaved_drafts_of(&path);
        let (mut fragments, purged) = runner.transact(WriteKind::Durable, |tx| {
            let fragments =
                purge::fragments(tx, &file)?.or_else(|| (!unsaved.is_empty()).then(Default::default));
            let (fragments, on_remotes) =
                (fragments.ok_or_else(|| tree::missing(&file))?, sync::on_remotes(tx)?);
            trim::begin_erasing(tx)?;
            Ok((
                fragments,
                purge::purge(tx, &file, |seq| on_remotes.iter().any(|range| range.contains(&seq)))?,
            ))
        })?;

        let mut counts = purged.counts;
        let mut left = forget_commands(runner);
        for draft in &unsaved {
            fragments.add_text(&fs::read(draft).unwrap_or_default());
            counts.drafts += u64::from(fs::remove_file(draft).is_ok());
        }
        let has_text = fragments.finder();
        let may_hold =
            |file: &PathBuf| unsaved.contains(file) || fs::read(file).map_or(true, |bytes| has_text(&bytes));
        left.extend(side_files.unsaved_files().into_iter().filter(may_hold));
        let is_unwanted =
            |line: &str| mentions::without_path(line, &path).is_some() || has_text(line.as_bytes());
        left.extend(side_files.filter_log(is_unwanted));
        let mut also_in = Vec::from_iter(runner.read(|reader| purge::paths_with(reader, &has_text))?);
        if let Ok(workspace) = Workspace::of(runner) {
            match workspace.paths_with(&has_text) {
                Ok(paths) => also_in.extend(paths),
                Err(_) => left.push(workspace.folder.path),
            }
        }
        Ok(Erased {
            also_in,
            name_stays_in: purged.keeps_name.then(|| store.location().to_string()),
            ..compact(runner, counts, left)?
        })
    }
}

/// A command may quote what is being purged. Returns the files that could not be changed.
fn forget_commands(runner: &Runner) -> Vec<PathBuf> {
    let mut left = runner.store().side_files().trail().blank();
    left.extend(runner.store().side_files().run_logs().erase());
    if let Ok(workspace) = Workspace::of(runner)
        && workspace.forget_calls().is_err()
    {
        left.push(workspace.folder.path);
    }
    left
}

fn purge_from_snapshots(runner: &Runner, path: &str) -> Result<Erased> {
    if path.is_empty() {
        let fix = "name a file or a folder in it; `crumbfs config snapshots off` erases them all";
        return Err(Kind::Invalid.because("a whole snapshot cannot be purged", fix));
    }
    let workspace = Workspace::of(runner)?;
    let versions = workspace.purge(path)?;
    if versions.is_empty() {
        let cause = format!("no snapshot has {}", text::quote(path));
        return Err(Kind::NotFound.because(cause, "`crumbfs recover` lists their files"));
    }
    let counts = Trimmed { versions: versions.len() as u64, ..Trimmed::default() };
    let left = forget_commands(runner).into_iter().map(|file| file.display().to_string());
    Ok(Erased {
        counts,
        from_snapshots: versions.into_iter().collect(),
        other_copies: left.collect(),
        ..Erased::default()
    })
}

#[derive(Args)]
pub struct Trim {
    /// With its unit, such as 90d, 26w or 30min
    #[arg(long, value_name = "AGE")]
    pub older_than: String,
}

impl Command for Trim {
    type Output = Erased;

    fn run(self, runner: &Runner) -> Result<Erased> {
        let age = Span::parse_plain_age(&self.older_than)?;
        let counts = runner.transact(WriteKind::Durable, |tx| trim::gc(tx, age))?;
        let not_rewritten = match rewrite_files(runner) {
            Err(error) if !error.kind.is_system_failure() => Some(error.to_string()),
            compacted => compacted.map(|()| None)?,
        };
        Ok(Erased { not_rewritten, ..erased(runner, counts, Vec::new()) })
    }
}

fn compact(runner: &Runner, counts: Trimmed, left: Vec<PathBuf>) -> Result<Erased> {
    rewrite_files(runner).map(|()| erased(runner, counts, left))
}

/// This finishes every purge that had begun.
fn rewrite_files(runner: &Runner) -> Result<()> {
    let unfinished = runner.read(trim::unfinished_erasing)?;
    runner.store().compact()?;
    let Some(mark) = unfinished else { return Ok(()) };
    runner.transact(WriteKind::Durable, |tx| trim::finish_erasing(tx, &mark))
}

/// `left` are files that may hold what was erased.
fn erased(runner: &Runner, counts: Trimmed, left: Vec<PathBuf>) -> Erased {
    let store = runner.store();
    Erased {
        counts,
        upgrade_backups: store.upgrade_backups(),
        other_copies: store
            .other_copies()
            .iter()
            .chain(&left)
            .map(|file| file.display().to_string())
            .collect(),
        ..Erased::default()
    }
}

impl fmt::Display for Erased {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Trimmed { versions, drafts, is_synced } = self.counts;
        if self.finished_earlier {
            return writeln!(
                f,
                "The store has no such file now. An earlier purge had not finished, and now has."
            );
        }
        if !self.from_snapshots.is_empty() {
            let count = text::count(versions as usize, "version");
            writeln!(
                f,
                "Erased {count} from the snapshots, for good: {}.",
                WorkPath::list(&self.from_snapshots)
            )?;
            writeln!(
                f,
                "A file that is still in a work tree or an unpushed commit is kept again, unless git ignores it."
            )?;
            return self.other_copies.iter().try_for_each(|copy| writeln!(f, "{copy} may still quote it."));
        }
        write!(
            f,
            "Erased {} and {}. ",
            text::count(versions as usize, "version"),
            text::count(drafts as usize, "draft")
        )?;
        writeln!(f, "Backups and exports made earlier still have them.")?;
        self.not_rewritten.iter().try_for_each(|why| writeln!(f, "warning: {why}"))?;
        if is_synced {
            writeln!(f, "Whatever was pushed stays on the git remote, and on the machines that pulled it.")?;
            writeln!(
                f,
                "A sync also leaves it in this repository's git objects. To clear those, run:\n  {CLEAR_OBJECTS}"
            )?;
        }
        if let Some(store) = &self.name_stays_in {
            writeln!(
                f,
                "The name or label was pushed, so it stays in {store}: other machines need it to delete theirs."
            )?;
        }
        for backup in &self.upgrade_backups {
            writeln!(f, "An upgrade left a backup at {backup}. Delete it if you no longer need it.")?;
        }
        for copy in &self.other_copies {
            writeln!(f, "{copy} may still have them. Delete it if you no longer need it.")?;
        }
        if !self.also_in.is_empty() {
            writeln!(
                f,
                "Some of the same text is in these files, or in their history. Purge those that have the secret:"
            )?;
        }
        self.also_in
            .iter()
            .take(PATHS_SHOWN)
            .try_for_each(|path| writeln!(f, "  {}", text::one_line(path)))?;
        let more = self.also_in.len().saturating_sub(PATHS_SHOWN);
        if more > 0 { writeln!(f, "  and {more} more") } else { Ok(()) }
    }
}
