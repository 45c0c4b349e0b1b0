//! Saving, removing and moving nodes: each is translated to an op.

use std::borrow::Cow;

use super::ambiguous::{self, stored_as};
use super::find::task_dir;
use super::names::missing;
use super::{Dir, File, TaskDir, read};
use crate::model::history::change::Scope;
use crate::model::task::filter::Filter;
use crate::model::task::front_matter;
use crate::model::task::id::TaskRef;
use crate::model::task::name::{self, TaskEntry};
use crate::model::task::record::TaskFile;
use crate::model::{Error, Kind, Result, TaskId, limits, text};
use crate::ops::claim::{ahead, check, releasing, renewal, taking};
use crate::ops::task::{self, archive, context, definition, requests};
use crate::ops::{Force, Mode, memory, proof, stale_copy};
use crate::store::{Reader, Tx};

/// Checks that the file can be saved at all. It must not be a view, and its task must exist. A key must also
/// pass the claim check.
pub fn check_writable(reader: &Reader, file: &File) -> Result<()> {
    let file = &stored_as(reader, file)?;
    check_place(reader, file)?;
    match key_of(file) {
        Some(key) => as_writer_of(reader, file, |reader| context::check_writable(reader, &key).map(drop)),
        None => Ok(()),
    }
}

/// The same, but for the rules of keys.
fn check_place(reader: &Reader, file: &File) -> Result<()> {
    match file {
        File::Task(dir, _) if dir.archived => task::live(reader, dir.id).and(Err(missing(file))),
        _ if !file.is_writable() => Err(read_only(file)),
        File::Task(dir, TaskEntry::Key(_)) => task::find(reader, &TaskRef::Number(dir.id)).map(drop),
        File::Task(dir, _) | File::Scratch(Dir::Task(dir), _) => task::live(reader, dir.id).map(drop),
        _ => Ok(()),
    }
}

fn key_of(file: &File) -> Option<String> {
    match file {
        File::Task(dir, TaskEntry::Key(key)) => Some(name::task_key(dir.id, key)),
        File::Key(key) => Some(key.clone()),
        _ => None,
    }
}

/// Runs a check under the name that the file's path gives, as `tasks/42@alice/progress` does.
fn as_writer_of(reader: &Reader, file: &File, check: impl FnOnce(&Reader) -> Result<()>) -> Result<()> {
    match file {
        File::Task(TaskDir { name: Some(name), .. }, _) => {
            check(&reader.for_caller(&reader.caller.named(Some(name))))
        }
        _ => check(reader),
    }
}

fn read_only(file: &File) -> Error {
    match file {
        File::Version(_) => {
            Kind::ReadOnly.because("history is read-only", "see `crumbfs undo`, `purge` and `gc`")
        }
        File::Kept { .. } => {
            Kind::ReadOnly.because("snapshots are read-only", "see `crumbfs recover` and `crumbfs purge`")
        }
        _ => Kind::ReadOnly
            .because(format!("{file} is generated and read-only"), "change the tasks that it shows"),
    }
}

/// Returns the part of an unfinished draft that can already be validated. Validating early lets a refusal
/// reach a writer who ignores the result of `close`. `from` is where the latest write began.
pub fn check_draft<'d>(file: &File, draft: &'d [u8], from: usize, mode: Mode) -> Result<Option<&'d [u8]>> {
    let File::Task(_, TaskEntry::File(task_file)) = file else { return Ok(None) };
    // A write may end inside a character.
    let from = (from.saturating_sub(3)..=from)
        .rfind(|at| draft.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80))
        .unwrap_or(from);
    let whole = match str::from_utf8(&draft[from..]) {
        Err(error) if error.error_len().is_none() => &draft[..from + error.valid_up_to()],
        _ => draft,
    };
    if text::utf8(&whole[from..]).is_err() {
        text::utf8(whole)?;
    }
    if *task_file != TaskFile::Definition {
        return Ok(Some(whole));
    }
    // Parsing at every write would be quadratic. Only a `---` or `...` line, or passing the size limit, can
    // change the result.
    let (limit, latest) = (limits::FRONT_MATTER_BYTES, &whole[from.saturating_sub(2)..]);
    let opens = || text::trim(&String::from_utf8_lossy(&whole[..256])).starts_with("---");
    let may_close =
        latest.windows(3).any(|three| three == b"---" || three == b"...") && (from <= limit || opens());
    if mode == Mode::Append || !(may_close || (from..whole.len()).contains(&limit)) {
        return Ok(None);
    }
    let source = String::from_utf8_lossy(whole);
    match front_matter::Document::parse(&source).block {
        Some(block) if block.bytes + block.closing.len() >= from => Ok(Some(whole)),
        None if whole.len() > limit => {
            crate::model::task::definition::parse(&source, &jiff::tz::TimeZone::UTC).map(|_| None)
        }
        _ => Ok(None),
    }
}

/// What to save in place of a whole file's new content. Only a [shared text](File::merged_address) is merged.
pub fn merged<'b>(
    tx: &mut Tx,
    file: &File,
    written: &'b [u8],
    copies: &[stale_copy::SeenCopy],
) -> Result<Cow<'b, [u8]>> {
    let Some(address) = file.merged_address() else { return Ok(Cow::Borrowed(written)) };
    Ok(stale_copy::merge(tx, &address, written, copies)?.map_or(Cow::Borrowed(written), Cow::Owned))
}

/// Returns the task that a save of `next` claimed.
pub fn save(tx: &mut Tx, file: &File, bytes: &[u8], mode: Mode) -> Result<Option<TaskId>> {
    let file = &stored_as(tx, file)?;
    check_place(tx, file)?;
    apply(tx, file, bytes, mode)
}

/// Saves what `write` calls have accepted. Their caller may never hear of a refusal now, so the save lands even
/// if its task has just been closed or archived. If another agent has taken the task, only an append does.
pub fn save_accepted(tx: &mut Tx, file: &File, bytes: &[u8], mode: Mode) -> Result<Option<TaskId>> {
    let file = &stored_as(tx, file)?;
    let Some(id) = file.task() else { return save(tx, file, bytes, mode) };
    let Some(task) = tx.task(id)? else { return save(tx, file, bytes, mode) };
    let Some(key) = file.address().filter(|address| address.scope == Scope::Context) else {
        if task.state.archived {
            tx.allow_late_edit(task.id);
        }
        return apply(tx, file, bytes, mode);
    };
    use_name_in_path(tx, file);
    if !task.is_outstanding() {
        return context::save_late(tx, task.id, &key, bytes, mode).map(|()| None);
    }
    match apply(tx, file, bytes, mode) {
        Err(refusal) if refusal.kind == Kind::Busy && mode == Mode::Append => {
            context::add_unchecked(tx, &key, bytes, mode).map(|()| None)
        }
        saved => saved,
    }
}

fn apply(tx: &mut Tx, file: &File, bytes: &[u8], mode: Mode) -> Result<Option<TaskId>> {
    limits::check_size(bytes.len() as u64)?;
    use_name_in_path(tx, file);
    match file {
        File::Next if bytes.is_empty() => {}
        File::Next => {
            return taking::claim_next(tx, &taking::parse(tx, text::utf8(bytes)?)?, &Filter::default())
                .map(Some);
        }
        File::Task(dir, TaskEntry::File(TaskFile::Definition)) => {
            definition::save_definition(tx, dir.id, bytes, mode)?
        }
        File::Task(dir, TaskEntry::File(TaskFile::Status)) => requests::save_status(tx, dir.id, bytes)?,
        File::Task(dir, TaskEntry::File(TaskFile::Owner)) => taking::save(tx, dir.id, bytes)?,
        File::Task(dir, TaskEntry::File(TaskFile::Field(field))) => {
            definition::save_field(tx, dir.id, *field, bytes, mode)?
        }
        File::Task(dir, TaskEntry::File(TaskFile::Verify)) => {
            definition::save_command(tx, dir.id, bytes, mode)?
        }
        File::Task(dir, TaskEntry::Notes) => task::save_notes(tx, dir.id, bytes, mode)?,
        File::Task(dir, TaskEntry::Key(key)) => context::save(tx, &name::task_key(dir.id, key), bytes, mode)?,
        File::Key(key) => context::save(tx, key, bytes, mode)?,
        File::Memory(name) => memory::save(tx, name, bytes, mode)?,
        File::Scratch(dir, name) => {
            let folder = dir.to_string();
            let before = if mode == Mode::Append { tx.scratch(&folder, name)? } else { None };
            tx.put_scratch(&folder, name, &[&before.unwrap_or_default().0, bytes].concat())?;
        }
        File::View(_)
        | File::Format
        | File::Command
        | File::Ignore(_)
        | File::Version(_)
        | File::Kept { .. }
        | File::Task(_, TaskEntry::Summary | TaskEntry::Number) => {
            return Err(read_only(file));
        }
    }
    Ok(None)
}

/// Saves the text so far of a file that [commits at each write](File::commits_in_write), if it only goes on with the
/// message in `before`. Returns whether it did.
pub fn amend_message(tx: &mut Tx, file: &File, before: &[u8], bytes: &[u8]) -> Result<bool> {
    let File::Task(dir, TaskEntry::File(TaskFile::Status)) = file else { return Ok(false) };
    use_name_in_path(tx, file);
    requests::amend(tx, dir.id, before, bytes)
}

fn use_name_in_path(tx: &mut Tx, file: &File) {
    if let File::Task(TaskDir { name: Some(name), .. }, _) = file {
        tx.act_as(name);
    }
}

/// Touching `owner` renews the lease. Touching any other file does nothing.
pub fn touch(tx: &mut Tx, file: &File) -> Result<()> {
    use_name_in_path(tx, file);
    match file {
        File::Task(dir, TaskEntry::File(TaskFile::Owner)) => renewal::heartbeat(tx, dir.id),
        _ => Ok(()),
    }
}

/// A save of `next`, [`ahead`] of a server's lock.
pub fn claim_ahead(tx: &mut Tx, bytes: &[u8]) -> Result<Option<TaskId>> {
    let request =
        text::utf8(bytes).and_then(|written| taking::parse(tx, written)).ok().filter(|_| !bytes.is_empty());
    request.map_or(Ok(None), |request| ahead::claim_next(tx, &request, &Filter::default()))
}

/// A [`touch`], likewise.
pub fn touch_ahead(tx: &mut Tx, file: &File) -> Result<Option<TaskId>> {
    use_name_in_path(tx, file);
    file.task().filter(|_| file.may_renew()).map_or(Ok(None), |id| ahead::heartbeat(tx, id))
}

/// Checks an unlink that will be made later.
pub fn check_unlink(reader: &Reader, file: &File) -> Result<()> {
    let file = &stored_as(reader, file)?;
    as_writer_of(reader, file, |reader| check_unlink_as_writer(reader, file))
}

fn check_unlink_as_writer(reader: &Reader, file: &File) -> Result<()> {
    match file {
        File::Task(dir, _) if dir.archived => check_writable(reader, file),
        // It may be part of an `rm -r` that approves the review. An unlink on its own is checked when it is made.
        File::Task(dir, _) if proof::is_reviewer(reader, &task::live(reader, dir.id)?)? => Ok(()),
        File::Task(dir, TaskEntry::Key(key)) => {
            context::check_deletable(reader, &name::task_key(task::live(reader, dir.id)?.id, key))
        }
        File::Task(dir, TaskEntry::File(TaskFile::Owner)) => {
            check::check(reader, &task::live(reader, dir.id)?).map(drop)
        }
        File::Task(dir, _) => task::live(reader, dir.id).map(drop),
        File::Next
        | File::View(_)
        | File::Format
        | File::Command
        | File::Ignore(_)
        | File::Version(_)
        | File::Kept { .. } => Err(read_only(file)),
        File::Key(_) | File::Memory(_) | File::Scratch(..) => Ok(()),
    }
}

pub fn unlink(tx: &mut Tx, file: &File) -> Result<()> {
    let file = &stored_as(tx, file)?;
    check_unlink(tx, file)?;
    use_name_in_path(tx, file);
    match file {
        File::Task(dir, TaskEntry::File(TaskFile::Owner)) => releasing::release(tx, dir.id, Force::No),
        File::Task(dir, TaskEntry::File(TaskFile::Field(field))) => {
            read(tx, file)?;
            definition::clear_field(tx, dir.id, *field)
        }
        File::Task(dir, TaskEntry::File(TaskFile::Verify)) => {
            read(tx, file)?;
            definition::clear_command(tx, dir.id)
        }
        File::Task(dir, TaskEntry::Notes) => task::delete_notes(tx, dir.id),
        File::Task(dir, TaskEntry::Key(key)) => context::delete(tx, &name::task_key(dir.id, key)),
        File::Key(key) => context::delete(tx, key),
        File::Memory(name) => memory::delete(tx, name),
        File::Scratch(dir, name) => {
            tx.delete_scratch(&dir.to_string(), name)?.then_some(()).ok_or_else(|| missing(file))
        }
        _ => Ok(()),
    }
}

/// Moves `bytes`, the content of `from`, to `to`, checked as a write to it. A file renamed to a backup name
/// is only copied: the editor is about to create it again, and until then the old value must stay current.
pub fn rename(tx: &mut Tx, from: &File, to: &File, bytes: &[u8]) -> Result<()> {
    if from.to_string() == to.to_string() {
        return Ok(());
    }
    let (from, to) = (&stored_as(tx, from)?, &stored_as(tx, to)?);
    if !from.is_writable() || *from == File::Next {
        return check_writable(tx, from).and(Err(read_only(from)));
    }
    if from.is_backed_up_as(to) {
        check_unlink(tx, from)?;
        return save(tx, to, bytes, Mode::Replace).map(drop);
    }
    if from.survives_unlink() {
        return Err(Kind::Forbidden.because(format!("{from} cannot be moved"), "copy it instead"));
    }
    // The source has no value yet if its writer still has it open.
    crate::model::error::optional(unlink(tx, from))?;
    if !from.is_scratch() {
        tx.set_summary("moved", format!("{from} away"));
    }
    // An editor puts its backup back after a failed save, which changes nothing.
    if from.is_scratch()
        && !to.is_scratch()
        && check_writable(tx, to).is_err()
        && read(tx, to).is_ok_and(|there| there == bytes)
    {
        return Ok(());
    }
    save(tx, to, bytes, Mode::Replace)?;
    if from.is_scratch() { Ok(()) } else { ambiguous::settle(tx, to) }
}

pub fn mkdir(tx: &mut Tx, dir: &Dir, name: &str) -> Result<TaskDir> {
    if *dir != Dir::Tasks {
        let place = if *dir == Dir::Root { "the top of the tree".to_owned() } else { dir.to_string() };
        return Err(Kind::Forbidden
            .because(format!("{place} cannot have a subdirectory"), "only tasks/ can; each is a task"));
    }
    if text::trim(name) != name {
        return Err(Kind::Invalid.because("a task's name cannot begin or end with a space", "drop the space"));
    }
    task::create(tx, Some(&TaskRef::parse(name)?)).map(TaskDir::live)
}

pub fn rmdir(tx: &mut Tx, dir: &Dir) -> Result<()> {
    let Some(task) = dir.live_task() else {
        return Err(
            Kind::Forbidden.because(format!("{dir} cannot be removed"), "only a directory under tasks/ can")
        );
    };
    if let Some(name) = &task.name {
        tx.act_as(name);
    }
    archive::remove(tx, task.id, Force::No)
}

/// `mv tasks/42 archive/`, or back. Returns the directory that the task now is.
pub fn rename_dir(tx: &mut Tx, from: &Dir, from_name: &str, parent: &Dir, name: &str) -> Result<Dir> {
    let refuse = || {
        Kind::Forbidden.because(format!("{from} cannot be renamed"), "a task moves only to archive/ and back")
    };
    let Dir::Task(task) = from else { return Err(refuse()) };
    let keeps_name =
        name == from_name || task_dir(tx, name, task.archived)?.is_some_and(|named| named.id == task.id);
    match (task.archived, parent) {
        (false, Dir::Archive) if keeps_name => rmdir(tx, from)?,
        (true, Dir::Tasks) if keeps_name => archive::restore(tx, task.id)?,
        _ => return Err(refuse()),
    }
    Ok(Dir::Task(TaskDir { archived: !task.archived, ..task.clone() }))
}
