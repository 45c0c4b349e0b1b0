//! Keeping the files that were written under the mount point while nothing was mounted.

use crate::commands::{Command, Runner, WriteKind};
use crate::model::error::optional;
use crate::model::problem::{Outcome, Problem, UNMOUNTED};
use crate::model::{Kind, Result, text};
use crate::store::{Reader, Tx};
use crate::tree::{self, File, Node, history};

/// Keeps each file as a draft, unless the store has the same bytes already.
pub struct KeepUnmounted {
    /// Each file's path under the mount point, and its content.
    pub files: Vec<(String, Vec<u8>)>,
    /// Whether they are a copy of a whole tree. Its views are then of no interest.
    pub is_copy: bool,
}

impl Command for KeepUnmounted {
    /// How many drafts are new.
    type Output = usize;

    fn run(self, runner: &Runner) -> Result<usize> {
        runner.transact(WriteKind::Durable, |tx| {
            self.files.iter().map(|(path, bytes)| keep(tx, path, bytes, self.is_copy).map(usize::from)).sum()
        })
    }
}

fn keep(tx: &mut Tx, path: &str, bytes: &[u8], is_copy: bool) -> Result<bool> {
    let found = match tree::node_at(tx, path) {
        Ok(Node::File(file)) => Some(file),
        Err(error) if error.kind.is_system_failure() => return Err(error),
        _ => None,
    };
    let is_generated = found.as_ref().is_some_and(|file| !file.is_writable() || *file == File::Next);
    // A view has changed since it was copied, so it cannot be compared. Earlier versions and `next` can.
    let is_view = |file: &File| *file != File::Next && !path.starts_with(".history/");
    let is_unchanged =
        |file: &File| is_view(file) || tree::read(tx, file).is_ok_and(|stored| stored == bytes);
    if bytes.is_empty() || is_copy && is_generated && found.as_ref().is_some_and(is_unchanged) {
        return Ok(false);
    }
    // Only a stored file has a place in `.history`. Any other draft is filed under the key `unmounted-PATH`.
    let file = match found.map(|file| file.settled()).filter(|file| !is_generated && !file.is_scratch()) {
        Some(file) => file,
        None => File::Key(format!("unmounted-{}", text::slug(path, 200))),
    };
    if is_stored(tx, &file, bytes)? {
        return Ok(false);
    }
    let error = Kind::Invalid.because(
        format!("{UNMOUNTED}, so {path} went to the disk and not to the store"),
        "read the draft, and save again what still matters",
    );
    let problem = Problem::new(Outcome::Abandoned, file.to_string(), file.task(), &error, tx.now);
    tx.record_problem(&problem.keeping(bytes.to_vec())).map(|()| true)
}

fn is_stored(reader: &Reader, file: &File, bytes: &[u8]) -> Result<bool> {
    for draft in history::drafts(reader, file)? {
        if reader.draft(draft.id)?.as_deref() == Some(bytes) {
            return Ok(true);
        }
    }
    Ok(optional(tree::read(reader, file))?.as_deref() == Some(bytes))
}
