//! Backup, export, import and sync.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::json;
use tempfile::NamedTempFile;

use super::Globals;
use super::output::Output;
use super::project::Project;
use super::session::Session;
use crate::exchange::export;
use crate::exchange::import::Source;
use crate::exchange::sync::{self, Remote, Request};
use crate::model::{Error, Kind, Result};
use crate::store::{Existing, Store, write_whole};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Pull, then push
    #[command(after_help = "Example:\n  crumbfs sync")]
    Sync(Target),
    /// Send new commits to a git remote, where whoever can read it will see them
    #[command(after_help = "Example:\n  crumbfs push origin")]
    Push(Target),
    /// Merge new commits from a git remote, making the store if need be
    #[command(after_help = "Example:\n  crumbfs pull")]
    Pull(Target),
    /// Copy the store to a new file while writers carry on
    #[command(after_help = "Example:\n  crumbfs backup ~/tasks-backup.db")]
    Backup { file: PathBuf },
    /// Write the store to a file
    #[command(after_help = "Example:\n  crumbfs export tasks.jsonl")]
    Export {
        /// The file, or - for standard output
        #[arg(default_value = "-")]
        file: PathBuf,
        /// Only jsonl keeps everything
        #[arg(long, value_enum, default_value_t = Format::Jsonl)]
        format: Format,
    },
    /// Read an export, Beads' JSONL, a Taskwarrior export or a Backlog.md folder
    #[command(after_help = "Example:\n  crumbfs import .beads/issues.jsonl --dry-run")]
    Import {
        path: PathBuf,
        /// Only report what would happen
        #[arg(long)]
        dry_run: bool,
        /// Copy an export's tasks under new numbers, without their history
        #[arg(long)]
        renumber: bool,
    },
}

#[derive(Args)]
pub struct Target {
    /// A git remote's name or URL
    #[arg(default_value = "origin")]
    remote: String,
    /// Keep at least this many task numbers reserved, as before a large import
    #[arg(long, value_name = "N", default_value_t = sync::SPARE, value_parser = clap::value_parser!(u64).range(..=100_000_000))]
    reserve: u64,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Jsonl,
    Markdown,
    Beads,
}

impl Command {
    pub fn run(self, globals: &Globals, output: &Output) -> Result<()> {
        match self {
            Self::Sync(target) => target.sync(globals, true, true, output),
            Self::Push(target) => target.sync(globals, false, true, output),
            Self::Pull(target) => target.sync(globals, true, false, output),
            Self::Backup { file } => {
                let session = Session::open(globals)?;
                if file.exists() {
                    return Err(Kind::Exists.because(
                        format!("{} exists", file.display()),
                        "name a new file, or remove that one first",
                    ));
                }
                create(&file, output, |draft| session.store.copy_into(draft.path()))
            }
            Self::Export { file, format } => export(&Session::open(globals)?, &file, format, output),
            Self::Import { path, dry_run, renumber } => {
                let (session, source) = (Session::open(globals)?, Source::read(&path)?);
                // It draws only on a terminal.
                let bar = ProgressBar::new(source.steps() as u64).with_finish(ProgressFinish::AndClear);
                let report =
                    session.write_unless(dry_run, |tx| source.apply(tx, renumber, &|| bar.inc(1)))?;
                drop(bar);
                output.either(
                    &report,
                    format_args!(
                        "{report}{}",
                        if dry_run { "This was a dry run; nothing was changed." } else { "" }
                    ),
                )
            }
        }
    }
}

impl Target {
    fn sync(&self, globals: &Globals, pull: bool, push: bool, output: &Output) -> Result<()> {
        let project = Project::find(globals, None)?;
        if project.repository.is_none() {
            return Err(Kind::Invalid.because(
                "this is not a git work tree",
                "run this in one, or move the store with export and import",
            ));
        }
        if pull {
            Store::create(&project.location)?;
        }
        let session = Session::of(project)?;
        let remote = Remote { top: &session.project.top, name: &self.remote };
        output.view(&sync::run(
            &session.store,
            &session.actor,
            &remote,
            Request { pull, push, spare: self.reserve },
        )?)
    }
}

fn export(session: &Session, file: &Path, format: Format, output: &Output) -> Result<()> {
    let write = |out: &mut dyn Write| {
        session.read(|reader| match format {
            Format::Jsonl => export::log(reader, out),
            Format::Markdown => export::markdown(reader, out),
            Format::Beads => export::beads(reader, out),
        })
    };
    // A device or a pipe cannot be replaced by a rename.
    if file == "-" || file.metadata().is_ok_and(|there| !there.is_file() && !there.is_dir()) {
        let mut whole = Vec::new();
        write(&mut whole)?;
        return if file == "-" {
            output.bytes(&whole)
        } else {
            std::fs::write(file, whole).map_err(|error| Error::io("write the export", &error))
        };
    }
    if session
        .store
        .location()
        .file()
        .is_some_and(|store| file.canonicalize().is_ok_and(|file| file == store))
    {
        return Err(Kind::Invalid.because("that file is the store itself", "name another"));
    }
    create(file, output, |draft| {
        let mut out = BufWriter::new(draft.as_file());
        write(&mut out)?;
        out.flush().map_err(|error| Error::io("write the export", &error))
    })
}

fn create(file: &Path, output: &Output, fill: impl FnOnce(&NamedTempFile) -> Result<()>) -> Result<()> {
    let failed = |error| Error::io(format_args!("write {}", file.display()), &error);
    let file = file.canonicalize().or_else(|_| std::path::absolute(file)).map_err(failed)?;
    write_whole(&file, Existing::Replace, fill)?;
    output.either(&json!({ "file": file.to_string_lossy() }), format_args!("Wrote {}", file.display()))
}
