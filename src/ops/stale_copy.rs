//! Merging a save of `task.md` with what others have changed since its writer last read or wrote the file.

use std::sync::Arc;

use crate::model::change::Scope;
use crate::model::merge::value_before;
use crate::model::problem::Outcome;
use crate::model::record::{DEFINITION, TaskFile};
use crate::model::time::Time;
use crate::model::{Kind, Result, TaskId, definition, definition_merge, front_matter, text};
use crate::store::{Reader, Tx};

/// A `task.md` as a writer last read or wrote it.
#[derive(Clone, Debug)]
pub struct SeenCopy {
    pub bytes: Arc<Vec<u8>>,
    pub at: Time,
    pub holder: CopyHolder,
    /// What the process had before it read the file again, if that differs. It may still be editing that.
    pub earlier: Option<Arc<Vec<u8>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyHolder {
    /// The writing process itself. Its copy is preferred to any other, even a later one.
    Process,
    /// A shell that has only written the file. It has no text to edit, so `echo TITLE > task.md` replaces the body.
    Shell,
    Session,
}

/// Records what the actor's session has seen of a `task.md` at this time, unless it has seen a later one.
pub fn remember(tx: &mut Tx, id: TaskId, bytes: &[u8], at: Time) -> Result<()> {
    match &tx.actor.session {
        Some(session) if of_session(tx, id)?.is_none_or(|known| known.at <= at) => {
            tx.put_session_copy(&session.name, id, bytes, at)
        }
        _ => Ok(()),
    }
}

pub fn of_session(reader: &Reader, id: TaskId) -> Result<Option<SeenCopy>> {
    let stored =
        reader.actor.session.as_ref().map(|session| reader.session_copy(&session.name, id)).transpose()?;
    Ok(stored.flatten().map(|(bytes, at)| SeenCopy {
        bytes: Arc::new(bytes),
        at,
        holder: CopyHolder::Session,
        earlier: None,
    }))
}

/// What to save in place of `written`, or `None` if nothing has changed under the writer. `known` are the
/// copies that a mount knows of.
pub fn merge(tx: &mut Tx, id: TaskId, written: &[u8], known: &[SeenCopy]) -> Result<Option<String>> {
    let stored = of_session(tx, id)?;
    let copies = stored.iter().chain(known);
    let Some(copy) = copies.max_by_key(|copy| (copy.holder == CopyHolder::Process, copy.at)) else {
        return Ok(None);
    };
    let (written, current) =
        (text::utf8(written)?, tx.record(id)?.file(TaskFile::Definition).unwrap_or_default());
    let mut base = String::from_utf8_lossy(&copy.bytes).into_owned();
    match copy.holder {
        CopyHolder::Shell => base = definition::with_body_of(&base, &current),
        CopyHolder::Session if base != current => base = with_own_edits(tx, id, base, copy.at)?,
        _ => {}
    }
    // The usual rules refuse these, or warn of them.
    let is_faulty = text::trim(written).is_empty() || front_matter::unclosed_key(written).is_some();
    let path = format!("tasks/{id}/{DEFINITION}");
    if copy.earlier.as_ref().is_some_and(|earlier| takes_back(&text::decode(earlier), &base, written)) {
        let warning = Kind::Invalid.because(
            "this save reverts what others changed between its writer's last two reads of the file",
            format!(
                "if that was not meant, run `crumbfs undo {}`, load the file again and repeat the edit",
                tx.next_seq()?
            ),
        );
        tx.warn(path.clone(), Some(id), warning)?;
    }
    if base == current || is_faulty {
        return Ok(None);
    }
    let merged = definition_merge::merge(&base, written, &current);
    if !merged.conflicts.is_empty() {
        let conflict = Kind::Exists.because(
            format!(
                "{} changed since this writer last read the file, and this save changes it too",
                text::shorten(&merged.conflicts.join(" and "), 200)
            ),
            "the file now has both versions, marked `saved meanwhile`; read it, keep what is right, and save it",
        );
        tx.tell_writer(Outcome::Conflict, path, Some(id), conflict)?;
    } else if written == base
        && (copy.holder != CopyHolder::Process || definition::with_body_of(written, &current) != written)
    {
        let warning = Kind::Invalid.because(
            "this save is the same as the copy that its writer last read or wrote, so the later changes stay",
            "to replace them, read the file and then save it",
        );
        tx.warn(path, Some(id), warning)?;
    }
    Ok(Some(merged.text))
}

/// A session's copy with the edits of the text that it has made since in other ways, such as an append or an undo.
fn with_own_edits(reader: &Reader, id: TaskId, mut copy: String, since: Time) -> Result<String> {
    let session = reader.actor.session.as_ref().map(|identity| reader.session(&identity.name)).transpose()?;
    let Some(session) = session.flatten() else { return Ok(copy) };
    let address = Scope::Task(id).address(DEFINITION);
    let edits = reader.logged_edits(&address)?;
    for logged in edits.iter().filter(|logged| logged.at > since) {
        if reader.commit(logged.seq)?.is_some_and(|commit| session.goes_by(&commit.actor)) {
            let [before, after] = [logged.seq, logged.seq + 1].map(|seq| {
                text::decode(&value_before(&address, &edits, seq).unwrap_or_default()).into_owned()
            });
            let merged = definition_merge::merge(&before, &after, &copy);
            if merged.conflicts.is_empty() {
                copy = merged.text;
            }
        }
    }
    Ok(copy)
}

/// Whether `written` has none of the changes from `earlier` to `later`. Some editors read a file again only to
/// compare it.
fn takes_back(earlier: &str, later: &str, written: &str) -> bool {
    let [without, with] =
        [(later, earlier), (earlier, later)].map(|(from, to)| definition_merge::merge(from, written, to));
    without.conflicts.is_empty()
        && text::lines(&without.text).eq(text::lines(written))
        && with.text != written
}
