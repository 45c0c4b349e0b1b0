//! Merging a save of `task.md`, `notes` or a memory with what others have changed since its writer last read or wrote
//! the file.

use std::sync::Arc;

use super::history::trim;
use super::memory;
use crate::model::history::change::{Address, Edit, Scope};
use crate::model::history::replay::value_before;
use crate::model::merging::line_merge::{self, Keep, MergedText};
use crate::model::merging::{definition_merge, index_merge};
use crate::model::problem::Outcome;
use crate::model::task::record::{DEFINITION, NOTES, TaskFile};
use crate::model::task::{definition, front_matter};
use crate::model::time::Time;
use crate::model::{Kind, Result, TaskId, text};
use crate::store::{Reader, Tx};

/// A file as a writer last read or wrote it.
#[derive(Clone, Debug)]
pub struct SeenCopy {
    pub bytes: Arc<Vec<u8>>,
    pub at: Time,
    pub holder: CopyHolder,
    /// What the process had before it read the file again, if that differs. It may still be editing that.
    pub earlier: Option<Arc<Vec<u8>>>,
}

const HAS_BOTH: &str =
    "the file now has both versions, marked `saved meanwhile`; read it, keep what is right, and save it";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyHolder {
    /// The writing process itself. Its copy is preferred to any other, even a later one.
    Process,
    /// A shell that has only written the file. It has no text to edit, so `echo TITLE > task.md` replaces the body.
    Shell,
    Session,
}

/// How a file is merged.
#[derive(Clone, Copy)]
enum MergeForm {
    Definition(TaskId),
    Lines,
}

impl MergeForm {
    fn of(address: &Address) -> Self {
        match address.scope {
            Scope::Task(id) if address.name == DEFINITION => Self::Definition(id),
            _ => Self::Lines,
        }
    }

    /// Notes and memories may be in any encoding. Read as Latin-1, they come back byte for byte.
    fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Definition(_) => text::decode(bytes).into_owned(),
            Self::Lines => bytes.iter().copied().map(char::from).collect(),
        }
    }

    fn merge(self, base: &str, written: &str, current: &str) -> MergedText {
        match self {
            Self::Definition(_) => definition_merge::merge(base, written, current).into(),
            Self::Lines => line_merge::merge(base, written, current, Keep::Both),
        }
    }
}

/// Records what the caller's session has seen of a file at this time, unless it has seen a later version. A copy from
/// before a purge may have what that erased.
pub fn remember(tx: &mut Tx, address: &Address, bytes: &[u8], at: Time) -> Result<()> {
    let Some(session) = tx.caller.session.clone() else { return Ok(()) };
    let is_outdated = of_session(tx, address)?.is_some_and(|known| known.at > at);
    if is_outdated || trim::last_purge(tx)?.is_some_and(|purged| at < purged && purged <= tx.now) {
        return Ok(());
    }
    tx.put_session_copy(&session.name, address, bytes, at)
}

pub fn of_session(reader: &Reader, address: &Address) -> Result<Option<SeenCopy>> {
    let Some(session) = &reader.caller.session else { return Ok(None) };
    let Some((bytes, at)) = reader.session_copy(&session.name, address)? else { return Ok(None) };
    Ok(Some(SeenCopy { bytes: Arc::new(bytes), at, holder: CopyHolder::Session, earlier: None }))
}

/// What to save in place of `written`, or `None` if nothing has changed under the writer. `known` are the
/// copies that a mount knows of.
pub fn merge(tx: &mut Tx, address: &Address, written: &[u8], known: &[SeenCopy]) -> Result<Option<Vec<u8>>> {
    let stored = of_session(tx, address)?;
    let copies = stored.iter().chain(known);
    let Some(copy) = copies.max_by_key(|copy| (copy.holder == CopyHolder::Process, copy.at)) else {
        return with_unseen_lines(tx, address, written);
    };
    warn_of_taking_back(tx, address, written, copy)?;
    match MergeForm::of(address) {
        MergeForm::Definition(id) => Ok(merge_definition(tx, id, written, copy)?.map(String::into_bytes)),
        MergeForm::Lines => merge_text(tx, address, written, copy),
    }
}

/// Everyone adds to `notes` and to the index. A session that has never read one, perhaps because it was not there yet,
/// cannot mean to take out what others wrote in it.
fn with_unseen_lines(reader: &Reader, address: &Address, written: &[u8]) -> Result<Option<Vec<u8>>> {
    let is_index = *address == memory::index();
    let is_notes = matches!(address.scope, Scope::Task(_)) && address.name == NOTES;
    if reader.caller.session.is_none() || !(is_index || is_notes) || text::is_blank(written) {
        return Ok(None);
    }
    let Some(current) = reader.value(address)? else { return Ok(None) };
    if is_index {
        return memory::without_duplicates(reader, index_merge::with_additions(written, &[], &current))
            .map(Some);
    }
    let own = with_own_edits(reader, address, String::new(), Time::EARLIEST)?;
    Ok(Some(index_merge::with_additions(written, &as_bytes(&own), &current)))
}

/// The opposite of decoding as [`MergeForm::Lines`].
fn as_bytes(latin_1: &str) -> Vec<u8> {
    latin_1.chars().filter_map(|letter| u8::try_from(letter).ok()).collect()
}

/// Some editors read a file again only to compare it, and then save what they had before.
fn warn_of_taking_back(tx: &mut Tx, address: &Address, written: &[u8], copy: &SeenCopy) -> Result<()> {
    let Some(earlier) = &copy.earlier else { return Ok(()) };
    let form = MergeForm::of(address);
    let [earlier, later, written] = [earlier, &copy.bytes, written].map(|bytes| form.decode(bytes));
    let without_changes = form.merge(&later, &written, &earlier);
    let lacks_them =
        !without_changes.has_conflict && text::lines(&without_changes.text).eq(text::lines(&written));
    if !lacks_them || form.merge(&earlier, &written, &later).text == written {
        return Ok(());
    }
    let warning = Kind::Invalid.because(
        "this save reverts what others changed between its writer's last two reads of the file",
        format!(
            "if that was not meant, run `crumbfs undo {}`, load the file again and repeat the edit",
            tx.next_seq()?
        ),
    );
    tx.warn(address.to_string(), address.task(), warning)
}

fn merge_text(tx: &mut Tx, address: &Address, written: &[u8], copy: &SeenCopy) -> Result<Option<Vec<u8>>> {
    let Some(current) = tx.value(address)? else { return Ok(None) };
    // The usual rules refuse a blank save, or warn of it.
    if copy.holder == CopyHolder::Shell || *copy.bytes == current || text::is_blank(written) {
        return Ok(None);
    }
    if *address == memory::index() {
        let with_theirs = index_merge::with_additions(written, &copy.bytes, &current);
        let merged = index_merge::without_removals(&with_theirs, &copy.bytes, &current);
        return memory::without_duplicates(tx, merged).map(Some);
    }
    let form = MergeForm::Lines;
    let mut base = form.decode(&copy.bytes);
    if copy.holder == CopyHolder::Session {
        base = with_own_edits(tx, address, base, copy.at)?;
    }
    if base == form.decode(&current) {
        return Ok(None);
    }
    if written.contains(&0) || current.contains(&0) {
        let fix = format!("the version that it replaced is under .history/{address}; save the file as UTF-8");
        return report_conflict(tx, address, "the file, which is not plain text,", &fix).map(|()| None);
    }
    let merged = form.merge(&base, &form.decode(written), &form.decode(&current));
    if merged.has_conflict {
        report_conflict(tx, address, "the text", HAS_BOTH)?;
    }
    Ok(Some(as_bytes(&merged.text)))
}

fn report_conflict(tx: &mut Tx, address: &Address, what: &str, fix: &str) -> Result<()> {
    let cause = format!("{what} changed since this writer last read the file, and this save changes it too");
    tx.tell_writer(Outcome::Conflict, address.to_string(), address.task(), Kind::Exists.because(cause, fix))
}

fn merge_definition(tx: &mut Tx, id: TaskId, written: &[u8], copy: &SeenCopy) -> Result<Option<String>> {
    let address = Scope::Task(id).address(DEFINITION);
    let (written, current) =
        (text::utf8(written)?, tx.record(id)?.file(TaskFile::Definition).unwrap_or_default());
    let mut base = String::from_utf8_lossy(&copy.bytes).into_owned();
    match copy.holder {
        CopyHolder::Shell => base = definition::with_body_of(&base, &current),
        CopyHolder::Session if base != current => base = with_own_edits(tx, &address, base, copy.at)?,
        _ => {}
    }
    // The usual rules refuse these, or warn of them.
    let is_faulty = text::trim(written).is_empty() || front_matter::unclosed_key(written).is_some();
    let path = format!("tasks/{id}/{DEFINITION}");
    if base == current || is_faulty {
        return Ok(None);
    }
    let merged = definition_merge::merge(&base, written, &current);
    if !merged.conflicts.is_empty() {
        report_conflict(tx, &address, &text::shorten(&merged.conflicts.join(" and "), 200), HAS_BOTH)?;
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
fn with_own_edits(reader: &Reader, address: &Address, mut copy: String, since: Time) -> Result<String> {
    let Some(identity) = &reader.caller.session else { return Ok(copy) };
    let Some(session) = reader.session(&identity.name)? else { return Ok(copy) };
    let form = MergeForm::of(address);
    let edits = reader.logged_edits(address)?;
    for logged in edits.iter().filter(|logged| logged.at > since) {
        if !reader.commit(logged.seq)?.is_some_and(|commit| session.goes_by(&commit.actor)) {
            continue;
        }
        if let Edit::Append(added) = &logged.edit {
            copy.push_str(&form.decode(added));
            continue;
        }
        let before = form.decode(&value_before(address, &edits, logged.seq).unwrap_or_default());
        let after = form.decode(&value_before(address, &edits, logged.seq + 1).unwrap_or_default());
        let merged = form.merge(&before, &after, &copy);
        if !merged.has_conflict {
            copy = merged.text;
        }
    }
    Ok(copy)
}
