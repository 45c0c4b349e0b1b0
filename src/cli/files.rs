//! The tree's own paths, with no mount.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::output::Output;
use super::session::{Session, read_input};
use crate::model::{Error, Kind, Result, text};
use crate::ops::Mode;
use crate::store::{Outcome, Problem, Reader};
use crate::tree::{self, Dir, EntryKind, File, Node, TaskDir};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print files of the tree
    #[command(after_help = "Example:\n  crumbfs cat tasks/42/progress")]
    Cat {
        #[arg(required = true)]
        paths: Vec<String>,
    },
    /// List a directory of the tree
    #[command(after_help = "Example:\n  crumbfs ls tasks/42")]
    Ls { path: Option<String> },
    /// Save a file of the tree
    #[command(
        after_help = "Example:\n  printf 'DONE: keys\\nNOW: body\\n' | crumbfs write tasks/42/progress"
    )]
    Write(Save),
    /// Add to the end of a file of the tree
    #[command(after_help = "Example:\n  crumbfs append tasks/42/notes 'HMAC, not RSA'")]
    Append(Save),
    /// Make a task by its number or an alias
    #[command(after_help = "Example:\n  crumbfs mkdir tasks/signing")]
    Mkdir { path: String },
    /// Remove files or tasks, in one transaction
    #[command(after_help = "Example:\n  crumbfs rm -r tasks/42")]
    Rm {
        /// Allow a task's directory, which finishes and archives it
        #[arg(short, long)]
        recursive: bool,
        #[arg(required = true)]
        paths: Vec<String>,
    },
}

#[derive(Args)]
pub struct Save {
    path: String,
    /// Saved with a newline, as echo would [default: standard input, exactly]
    #[arg(allow_hyphen_values = true)]
    text: Option<OsString>,
}

impl Command {
    pub fn run(self, session: &Session, output: &Output) -> Result<()> {
        match self {
            Self::Cat { paths } => {
                let read = |reader: &Reader| {
                    paths.iter().map(|path| tree::read(reader, &file_at(reader, path)?)).collect()
                };
                let contents: Vec<Vec<u8>> = session.read(read)?;
                if !output.json {
                    return output.bytes(&contents.concat());
                }
                output.either(
                    &paths
                        .iter()
                        .zip(&contents)
                        .map(|(path, bytes)| content_json("path", path, bytes))
                        .collect::<Vec<_>>(),
                    "",
                )
            }
            Self::Ls { path } => {
                let path = path.unwrap_or_default();
                let entries = session.read(|reader| match node_at(reader, &path)? {
                    Node::Dir(dir) => tree::list(reader, &dir),
                    Node::Link(id) => tree::list(reader, &Dir::Task(TaskDir::live(id))),
                    Node::File(file) => {
                        tree::stat(reader, &file).map(|_| vec![(path.clone(), EntryKind::File)])
                    }
                })?;
                let json: Vec<Value> =
                    entries.iter().map(|(name, kind)| json!({ "name": name, "kind": kind })).collect();
                output.either(&json, text::join(entries.iter().map(|(name, _)| name), "\n"))
            }
            Self::Write(request) => request.run(session, Mode::Replace, output),
            Self::Append(request) => request.run(session, Mode::Append, output),
            Self::Mkdir { path } => output.view(&session.write(|tx| {
                let (dir, name) = tree::resolve(tx, &path)?.ok_or_else(|| is_directory(&path))?;
                Ok(tree::mkdir(tx, &dir, name)?.id)
            })?),
            Self::Rm { recursive, paths } => session.write(|tx| {
                paths.iter().try_for_each(|path| match node_at(tx, path)? {
                    Node::File(file) => tree::unlink(tx, &file),
                    Node::Dir(dir) if recursive => tree::rmdir(tx, &dir),
                    _ => Err(Kind::IsDirectory
                        .because(format!("{path} is a directory"), "add -r to finish and archive a task")),
                })
            }),
        }
    }
}

impl Save {
    fn run(self, session: &Session, mode: Mode, output: &Output) -> Result<()> {
        let bytes = match self.text {
            Some(text) => [text.into_vec(), vec![b'\n']].concat(),
            None => read_input(Path::new("-"))?,
        };
        let locate = |reader: &Reader| {
            let (dir, name) = tree::resolve(reader, &self.path)?.ok_or_else(|| is_directory(&self.path))?;
            tree::file_in(&dir, name)
        };
        save(session, locate, bytes, mode)?.map_or(Ok(()), |claimed| output.view(&claimed))
    }
}

/// Saves as the mount does: a refusal goes into `errors` too, with its bytes.
pub fn save(
    session: &Session,
    locate: impl Fn(&Reader) -> Result<File>,
    bytes: Vec<u8>,
    mode: Mode,
) -> Result<Option<crate::model::TaskId>> {
    let mut target = None;
    let saved = session.write(|tx| {
        let file = target.insert(locate(tx)?);
        tree::save(tx, file, &bytes, mode)
    });
    if let (Err(error), Some(file)) = (&saved, target) {
        let problem =
            Problem::new(Outcome::Refused, file.to_string(), file.task(), error, session.store.clock().now())
                .keeping(bytes);
        session.store.report(&session.actor, problem, error.kind);
    }
    saved
}

/// A value for JSON: as text if it is UTF-8, and otherwise in base64.
pub fn content_json(label: &str, name: &str, bytes: &[u8]) -> Value {
    use base64::prelude::{BASE64_STANDARD, Engine};
    match str::from_utf8(bytes) {
        Ok(text) => json!({ label: name, "text": text }),
        Err(_) => json!({ label: name, "base64": BASE64_STANDARD.encode(bytes) }),
    }
}

fn is_directory(path: &str) -> Error {
    Kind::IsDirectory.because(format!("{} is a directory", text::quote(path)), "name a file in it")
}

fn node_at(reader: &Reader, path: &str) -> Result<Node> {
    tree::resolve(reader, path)?
        .map_or(Ok(Node::Dir(Dir::Root)), |(dir, name)| tree::child(reader, &dir, name))
}

fn file_at(reader: &Reader, path: &str) -> Result<File> {
    match node_at(reader, path)? {
        Node::File(file) => Ok(file),
        _ => Err(is_directory(path)),
    }
}
