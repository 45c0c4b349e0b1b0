//! Backup, export and import.

pub mod sync;

use std::ffi::OsStr;
use std::fmt;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::files::SettleFiles;
use super::{Command, Runner, WriteKind};
use crate::exchange::export;
use crate::exchange::import::{self, ImportOptions, Source};
use crate::model::{Error, Kind, Result};
use crate::ops::config;
use crate::ops::task::numbers;
use crate::platform::{Existing, paths, write_whole};
use crate::store::{Location, Store};
use crate::view::task::preview::Preview;
use crate::view::task::task_line::TaskLines;

/// What every dry run ends with.
pub const DRY_RUN: &str = "This was a dry run; nothing was changed.";

#[derive(Serialize)]
pub struct Written {
    file: String,
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Wrote {}", self.file)
    }
}

fn write_file(
    file: &Path,
    existing: Existing,
    fill: impl FnOnce(&NamedTempFile) -> Result<()>,
) -> Result<Written> {
    if existing == Existing::Refuse && file.exists() {
        return Err(Kind::Exists
            .because(format!("{} exists", file.display()), "name a new file, or remove that one first"));
    }
    let failed = |error| Error::io(format_args!("write {}", file.display()), &error);
    let file = paths::canonical(file).or_else(|_| std::path::absolute(file)).map_err(failed)?;
    write_whole(&file, existing, fill).map(|()| Written { file: file.display().to_string() })
}

#[derive(Args)]
pub struct Backup {
    /// A file that does not exist yet
    pub file: PathBuf,
}

impl Command for Backup {
    type Output = Written;

    fn run(self, runner: &Runner) -> Result<Written> {
        write_file(&self.file, Existing::Refuse, |draft| {
            runner.store().copy_into(draft.path())?;
            if runner.read(numbers::blocks)?.is_none() {
                return Ok(());
            }
            Store::open(&Location::File(draft.path().to_owned()), runner.store().surroundings().clone())?
                .write(runner.caller(), numbers::keep_upper_half)
        })
    }
}

#[derive(Args, Deserialize, JsonSchema)]
pub struct Export {
    /// The file to write
    #[serde(rename = "path")]
    pub file: Option<PathBuf>,
    /// Only jsonl keeps everything
    #[arg(long, value_enum, default_value_t)]
    #[serde(skip)]
    pub format: ExportFormat,
    /// Whether it may go anywhere, and replace a file. A path from MCP may not, since the server has no sandbox.
    #[arg(skip = true)]
    #[serde(skip)]
    is_typed: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ExportFormat {
    #[default]
    Jsonl,
    Markdown,
    Beads,
}

impl Export {
    /// Writes the export to a stream, and not to its file.
    pub fn write_to(&self, runner: &Runner, out: &mut dyn Write) -> Result<()> {
        // An export must also work on a store that cannot be written.
        let _ = runner.run(SettleFiles);
        runner.read(|reader| match self.format {
            ExportFormat::Jsonl => export::log(reader, out),
            ExportFormat::Markdown => export::markdown(reader, out),
            ExportFormat::Beads => export::beads(reader, out),
        })?;
        out.flush().map_err(|error| Error::io("write the export", &error))
    }
}

impl Command for Export {
    type Output = Written;

    /// With no file named, it makes one beside the store.
    fn run(self, runner: &Runner) -> Result<Written> {
        let (store, clock) = (runner.store().location().file(), runner.store().clock());
        let file = self.file.clone().unwrap_or_else(|| {
            let folder = store.and_then(Path::parent).unwrap_or(&runner.caller().top);
            folder.join(clock.now().format("crumbfs-%Y%m%d-%H%M%S.jsonl", clock.zone()))
        });
        if store.is_some() && store == paths::canonical(&file).ok().as_deref() {
            return Err(Kind::Invalid.because("that file is the store itself", "name another"));
        }
        if self.file.is_some() && !self.is_typed {
            check_is_among_projects_files(&runner.caller().top, &file)?;
        }
        let existing = if self.is_typed { Existing::Replace } else { Existing::Refuse };
        write_file(&file, existing, |draft| self.write_to(runner, &mut BufWriter::new(draft.as_file())))
    }
}

/// A hidden file or folder may be one that git or a host reads its settings from.
fn check_is_among_projects_files(top: &Path, file: &Path) -> Result<()> {
    let resolved = paths::resolve(file);
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    if resolved.strip_prefix(top).is_ok_and(|inside| !inside.iter().any(is_hidden)) {
        return Ok(());
    }
    Err(Kind::Forbidden.because(
        format!("{} is outside the work tree, or is hidden", file.display()),
        "give a path such as tasks.jsonl, or none; `crumbfs export FILE` writes anywhere",
    ))
}

#[derive(Args, Default, Deserialize, JsonSchema)]
pub struct Import {
    /// A plan, another tracker's file or folder, or a crumbfs export
    pub path: PathBuf,
    /// Only report what would happen
    #[arg(long)]
    #[serde(default)]
    pub dry_run: bool,
    /// Copy an export's tasks under new numbers, without their history
    #[arg(long)]
    #[serde(default)]
    pub renumber: bool,
    /// Cancel the imported tasks that are no longer in the source
    #[arg(long)]
    #[serde(skip)]
    pub prune: bool,
    /// Then tick the plan's boxes for the tasks that are done here
    #[arg(long)]
    #[serde(skip)]
    pub write_back: bool,
    #[arg(skip)]
    #[serde(skip)]
    pub on_progress: Option<OnProgress>,
}

/// Called before each item is imported, with the total number of items.
pub type OnProgress = Box<dyn Fn(usize)>;

#[derive(Serialize)]
pub struct Imported {
    #[serde(flatten)]
    pub report: import::ImportReport,
    /// What a dry run would create.
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks: Option<Preview>,
}

impl fmt::Display for Imported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.tasks {
            Some(tasks) => write!(f, "{tasks}{}{DRY_RUN}", self.report),
            None => self.report.fmt(f),
        }
    }
}

impl Command for Import {
    type Output = Imported;

    fn run(self, runner: &Runner) -> Result<Imported> {
        let source = Source::read(&self.path)?;
        let step = || self.on_progress.iter().for_each(|on_progress| on_progress(source.steps()));
        let Self { renumber, prune, write_back, dry_run, .. } = self;
        let options = ImportOptions { renumber, prune, write_back, dry_run, step: &step };
        runner.transact(WriteKind::durable_unless(dry_run), |tx| {
            // Even a small file is compared with every task.
            tx.announce_work(usize::MAX)?;
            let needed = config::done_needs(tx)?;
            let report = source.apply(tx, &options)?;
            config::check_still_needed(tx, &needed)?;
            let tasks = dry_run.then(|| TaskLines::of_ids(tx, &report.new_tasks)).transpose()?;
            Ok(Imported { report, tasks: tasks.map(Preview::new) })
        })
    }
}
