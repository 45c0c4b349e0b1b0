//! The tree's own paths, with no mount.

use std::borrow::Cow;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde::{Serialize, Serializer};

use super::code::code_of;
use super::views::ShowResume;
use super::{Command, Content, Runner, Target, WriteKind};
use crate::model::task::name::TaskEntry;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::{Mode, stale_copy};
use crate::platform::paths;
use crate::store::Tx;
use crate::tree::{self, Dir, EntryKind, File, Node, TaskDir};
use crate::view::View;
use crate::view::task::summary::Summary;

/// In JSON it is `text` if it is UTF-8, and otherwise `base64`.
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => serializer.collect_map([("text", text)]),
            Err(_) => serializer.collect_map([("base64", BASE64_STANDARD.encode(&self.0))]),
        }
    }
}

/// On Windows, people and their shells put `\` between names.
pub(super) fn tree_path(typed: &str) -> Result<String> {
    Ok(paths::with_slashes(Path::new(typed)).into_owned())
}

fn is_directory(path: &str) -> Error {
    Kind::IsDirectory.because(format!("{} is a directory", text::quote(path)), "name a file in it")
}

#[derive(Args)]
pub struct ReadFiles {
    /// Paths as under .crumbs, such as tasks/42/progress
    #[arg(required = true, value_parser = tree_path)]
    pub paths: Vec<String>,
}

#[derive(Serialize)]
pub struct FileContent {
    pub path: String,
    #[serde(flatten)]
    pub content: Bytes,
}

/// Two files have a part from git, which must not hold up a transaction.
enum Stored {
    Bytes(Vec<u8>),
    Resume,
    Summary(Box<Summary>),
}

impl Command for ReadFiles {
    type Output = Vec<FileContent>;

    fn run(self, runner: &Runner) -> Result<Vec<FileContent>> {
        let mut copies = Vec::new();
        let stored: Vec<Stored> = runner.read(|reader| {
            let read = |path: &String| match tree::node_at(reader, path)? {
                Node::File(File::View(View::Resume)) => Ok(Stored::Resume),
                Node::File(File::Task(dir, TaskEntry::Summary)) => {
                    Ok(Stored::Summary(tree::summary(reader, &dir)?.into()))
                }
                Node::File(file) => {
                    let bytes = tree::read(reader, &file)?;
                    if let Some(address) = file.merged_address().filter(|_| reader.caller.session.is_some())
                        && stale_copy::of_session(reader, &address)?.is_none_or(|copy| *copy.bytes != bytes)
                    {
                        copies.push((address, bytes.clone()));
                    }
                    Ok(Stored::Bytes(bytes))
                }
                Node::KeptLink(target) => Ok(Stored::Bytes(target)),
                _ => Err(is_directory(path)),
            };
            self.paths.iter().map(read).collect()
        })?;
        if !copies.is_empty() {
            // A store that cannot be written can still be read.
            let _ = runner.transact(WriteKind::Renewal, |tx| {
                copies
                    .iter()
                    .try_for_each(|(address, bytes)| stale_copy::remember(tx, address, bytes, tx.now))
            });
        }
        let file = |(path, stored): (String, Stored)| {
            let bytes = match stored {
                Stored::Bytes(bytes) => bytes,
                Stored::Resume => runner.run(ShowResume {})?.to_string().into_bytes(),
                Stored::Summary(mut summary) => {
                    summary.add_code(|clues| code_of(runner, clues));
                    summary.to_string().into_bytes()
                }
            };
            Ok(FileContent { path, content: Bytes(bytes) })
        };
        self.paths.into_iter().zip(stored).map(file).collect()
    }
}

#[derive(Args)]
pub struct ListDirectory {
    /// A path as under .crumbs [default: the top]
    #[arg(value_parser = tree_path)]
    pub path: Option<String>,
}

#[derive(Serialize)]
pub struct ListedEntry {
    pub name: String,
    pub kind: EntryKind,
}

impl Command for ListDirectory {
    type Output = Vec<ListedEntry>;

    fn run(self, runner: &Runner) -> Result<Vec<ListedEntry>> {
        let path = self.path.unwrap_or_default();
        let entries = runner.read(|reader| match tree::node_at(reader, &path)? {
            Node::Dir(dir) => tree::list(reader, &dir),
            Node::Link(id) => tree::list(reader, &Dir::Task(TaskDir::live(id))),
            Node::KeptLink(_) => Ok(vec![(path.clone(), EntryKind::Link)]),
            Node::File(file) => tree::stat(reader, &file).map(|_| vec![(path.clone(), EntryKind::File)]),
        })?;
        Ok(entries.into_iter().map(|(name, kind)| ListedEntry { name, kind }).collect())
    }
}

#[derive(Args)]
pub struct SaveFile {
    /// A path as under .crumbs, such as tasks/42/progress
    #[arg(value_parser = tree_path)]
    pub path: String,
    /// Saved with a newline, as echo would [default: standard input, exactly]
    #[arg(allow_hyphen_values = true)]
    pub text: Option<Content>,
    #[arg(skip)]
    pub append: bool,
}

impl Command for SaveFile {
    /// The task that a save of `next` claimed.
    type Output = Option<TaskId>;

    fn run(self, runner: &Runner) -> Result<Option<TaskId>> {
        let (bytes, mode) =
            (self.text.unwrap_or_default().0, if self.append { Mode::Append } else { Mode::Replace });
        let save = |tx: &mut Tx| {
            let (dir, name) = tree::resolve(tx, &self.path)?.ok_or_else(|| is_directory(&self.path))?;
            let file = tree::file_in(&dir, name)?;
            let whole =
                if self.append { Cow::Borrowed(&bytes[..]) } else { tree::merged(tx, &file, &bytes, &[])? };
            let claimed = tree::save(tx, &file, &whole, mode)?;
            if let Some(address) = file.merged_address().filter(|_| !self.append) {
                stale_copy::remember(tx, &address, &bytes, tx.now)?;
            }
            tree::ambiguous::settle(tx, &file).map(|()| claimed)
        };
        runner.write(WriteKind::Durable, save, || [Target::path(&self.path).keeping(bytes.clone())])
    }
}

#[derive(Args)]
pub struct MakeDirectory {
    /// tasks/NUMBER or tasks/ALIAS
    #[arg(value_parser = tree_path)]
    pub path: String,
}

impl Command for MakeDirectory {
    type Output = TaskId;

    fn run(self, runner: &Runner) -> Result<TaskId> {
        let make = |tx: &mut Tx| {
            let (dir, name) = tree::resolve(tx, &self.path)?.ok_or_else(|| is_directory(&self.path))?;
            Ok(tree::mkdir(tx, &dir, name)?.id)
        };
        runner.write(WriteKind::Durable, make, || [Target::path(&self.path)])
    }
}

#[derive(Args)]
pub struct Remove {
    /// Allow a task's directory, which finishes and archives the task
    #[arg(short, long)]
    pub recursive: bool,
    /// Paths as under .crumbs
    #[arg(required = true, value_parser = tree_path)]
    pub paths: Vec<String>,
}

impl Command for Remove {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let current = std::cell::Cell::new(self.paths.first());
        let remove = |tx: &mut Tx| {
            self.paths.iter().inspect(|path| current.set(Some(path))).try_for_each(
                |path| match tree::node_at(tx, path)? {
                    Node::File(file) => tree::unlink(tx, &file),
                    Node::Dir(dir) if self.recursive => tree::rmdir(tx, &dir),
                    _ => Err(Kind::IsDirectory
                        .because(format!("{path} is a directory"), "add -r to finish and archive a task")),
                },
            )
        };
        runner.write(WriteKind::Durable, remove, || current.get().map(Target::path))
    }
}

/// Makes keys and memories of the files whose names are [ambiguous](tree::ambiguous), without waiting.
pub struct SettleFiles;

impl Command for SettleFiles {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let files = runner.read(tree::ambiguous::unsettled)?;
        files.iter().try_for_each(|(file, _)| {
            runner.transact(WriteKind::Durable, |tx| tree::ambiguous::settle(tx, file))
        })
    }
}
