//! Erasing a file completely: its versions, its kept drafts, the scratch files beside it, and a name that a user chose.

use std::collections::BTreeSet;

use serde_json::json;

use super::{File, history};
use crate::model::history::change::{Address, Edit, Scope, Seq};
use crate::model::history::mentions::{self, Fragments};
use crate::model::memory::{self, INDEX};
use crate::model::proof::verify;
use crate::model::request::Request;
use crate::model::task::definition;
use crate::model::task::field::Field;
use crate::model::task::name::{self, PROGRESS, TaskEntry};
use crate::model::task::record::{ALIAS, DEFINITION, ORIGINAL_TEXT, STATE, TaskFile, file_name_of};
use crate::model::task::state::{self, State};
use crate::model::{Result, TaskId, text};
use crate::ops;
use crate::ops::history::trim::{self, Trimmed};
use crate::store::{Reader, Tx};

pub struct Purged {
    pub counts: Trimmed,
    /// Whether a name that may be the secret stays in the log, because another machine has the file.
    pub keeps_name: bool,
}

/// What a search for the file's text in other places should look for. `None` if the store has nothing of the file.
pub fn fragments(reader: &Reader, file: &File) -> Result<Option<Fragments>> {
    let (mut fragments, drafts) = (Fragments::default(), history::drafts(reader, file)?);
    let mut is_known = !history::versions(reader, file)?.is_empty()
        || alias_of(reader, file)?.is_some()
        || reader.all_problems()?.iter().any(|problem| problem.path == file.to_string());
    for draft in drafts {
        fragments.add_text(&reader.draft(draft.id)?.unwrap_or_default());
    }
    for address in erased_addresses(reader, file)? {
        for logged in reader.logged_edits(&address)?.iter().rev() {
            let bytes = logged.edit.bytes().unwrap_or_default();
            // Erasing `task.md` can hide the versions of `due` that were read with it.
            is_known |= address.name == Field::Due.name() && !bytes.is_empty();
            match address.name.as_str() {
                STATE => fragments.add_text(State::decode(bytes).reason.unwrap_or_default().as_bytes()),
                name if name.starts_with(ORIGINAL_TEXT) => {}
                _ => fragments.add_text(bytes),
            }
        }
        label_of(&address).iter().for_each(|label| fragments.add(label));
    }
    // These may be stored only as a line of `task.md`.
    if let File::Task(dir, TaskEntry::File(task_file @ (TaskFile::Verify | TaskFile::Field(Field::Due)))) =
        file
    {
        for content in history::contents(reader, dir.id, *task_file)?.iter().rev() {
            fragments.add_text(content);
        }
    }
    Ok(is_known.then_some(fragments))
}

fn erased_addresses(reader: &Reader, file: &File) -> Result<Vec<Address>> {
    let mut addresses = history::addresses_of(reader, file)?;
    if let File::Task(_, TaskEntry::File(task_file)) = file {
        // A file may also show values that belong to another, as `task.md` shows the fields.
        addresses.retain(|address| [task_file.name(), STATE].contains(&file_name_of(&address.name)));
    }
    addresses.extend(alias_of(reader, file)?);
    Ok(addresses)
}

/// An alias has no file. Its address is what `tasks/42/alias` means, unless a key has that name.
fn alias_of(reader: &Reader, file: &File) -> Result<Option<Address>> {
    let (File::Task(dir, TaskEntry::Key(key)), Some(address)) = (file, file.address()) else {
        return Ok(None);
    };
    let alias = Scope::Task(dir.id).address(ALIAS);
    Ok((key == ALIAS && !reader.is_logged(&address)? && reader.is_logged(&alias)?).then_some(alias))
}

/// Deletes what `errors` has under a path that is no file's, such as a name that was refused. Returns whether there
/// was any.
pub fn purge_refusals(tx: &mut Tx, path: &str) -> Result<bool> {
    let mut problems = tx.all_problems()?;
    problems.retain(|problem| problem.path == path);
    problems.iter().try_for_each(|problem| tx.delete_problem(problem.id)).map(|()| !problems.is_empty())
}

fn label_of(address: &Address) -> Option<&str> {
    address
        .name
        .strip_prefix(Field::Labels.name())?
        .strip_prefix('/')
        .filter(|_| matches!(address.scope, Scope::Task(_)))
}

/// Whether a user chose the value's name, so that the name itself may be the secret.
fn has_chosen_name(address: &Address) -> bool {
    match address.scope {
        Scope::Context => name::split_key(&address.name).is_none_or(|(_, key)| key != PROGRESS),
        Scope::Memory => address.name != INDEX,
        Scope::Task(_) | Scope::Config => label_of(address).is_some(),
    }
}

/// `is_on_remote` tells whether a commit of this store has reached a remote, or came from one.
pub fn purge(tx: &mut Tx, file: &File, is_on_remote: impl Fn(Seq) -> bool) -> Result<Purged> {
    let (mut addresses, path) = (erased_addresses(tx, file)?, file.to_string());
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    // What must outlive the purge, to be saved again afterwards.
    let mut survivor = None;
    match file {
        File::Task(dir, TaskEntry::File(TaskFile::Status | TaskFile::Owner)) => {
            let record = tx.record(dir.id)?;
            let mut state =
                State { reason: None, ..record.state() }.encode(record.get(STATE).unwrap_or_default());
            if let Some(request) = state::detail::<Request>(state.as_bytes(), Request::KEY) {
                state = state::with_detail(&state, Request::KEY, Some(json!(request.without_text())));
            }
            survivor = Some((Scope::Task(dir.id).address(STATE), state.into_bytes()));
        }
        // The index quotes the memory's first line.
        File::Memory(name) if name != INDEX => {
            let index = ops::memory::index();
            survivor = tx.value(&index)?.map(|lines| (index.clone(), memory::without_file(&lines, name)));
            addresses.push(index);
        }
        // With no line in the index, a memory would be in no resume.
        File::Memory(_) => {
            let lines: String =
                ops::memory::all(tx)?.iter().map(|memory| memory.index_line() + "\n").collect();
            survivor = (!lines.is_empty()).then(|| (ops::memory::index(), lines.into_bytes()));
        }
        _ => {}
    }
    let hides_path = file.address().is_some_and(|address| has_chosen_name(&address));
    tx.event("purged", if hides_path { format!("a file in {folder}") } else { path.clone() });
    for logged in alias_of(tx, file)?.map(|alias| tx.logged_edits(&alias)).transpose()?.unwrap_or_default() {
        if let Some(alias) = logged.edit.bytes().map(text::decode) {
            tx.rewrite_subjects(|subject| mentions::without_path(subject, &alias))?;
        }
    }
    let mut counts = match file.definition_of() {
        Some(id) => purge_definition(tx, id, &addresses)?,
        None => trim::purge(tx, &addresses)?,
    };
    survivor.map_or(Ok(()), |(address, bytes)| tx.apply(&address, Edit::Set(bytes)))?;
    addresses.iter().try_for_each(|address| tx.delete_session_copies(address))?;
    if let File::Task(dir, TaskEntry::File(task_file)) = file {
        tx.delete_session_copies(&Scope::Task(dir.id).address(DEFINITION))?;
        if matches!(task_file, TaskFile::Field(_) | TaskFile::Verify) {
            counts.versions += purge_from_definition(tx, dir.id, *task_file)?;
        }
    }

    let mut keeps_name = false;
    for address in addresses.iter().filter(|address| has_chosen_name(address)) {
        // Other machines learn of the delete by this name.
        if tx.logged_edits(address)?.iter().any(|logged| is_on_remote(logged.seq)) {
            keeps_name = true;
        } else {
            tx.erase_name(address)?;
        }
    }
    if hides_path {
        tx.rewrite_subjects(|subject| mentions::without_path(subject, &path))?;
    }

    let is_scratch_copy = |other: &str| other.contains(name) && name::may_be_scratch(other);
    for scratch in tx.scratch_names(folder)?.iter().filter(|scratch| is_scratch_copy(scratch)) {
        counts.drafts += u64::from(tx.delete_scratch(folder, scratch)?);
    }
    for problem in tx.all_problems()? {
        let is_beside = problem
            .path
            .rsplit_once('/')
            .is_some_and(|(other_folder, other)| other_folder == folder && is_scratch_copy(other));
        let mentions = |message: &str| hides_path && mentions::without_path(message, &path).is_some();
        if problem.path == path || is_beside || mentions(&problem.cause) || mentions(&problem.fix) {
            counts.drafts += u64::from(problem.has_draft);
            tx.delete_problem(problem.id)?;
        }
    }
    Ok(Purged { counts, keeps_name })
}

/// The fields outlive `task.md`. That includes `due`, which is read with the help of its line there.
fn purge_definition(tx: &mut Tx, id: TaskId, addresses: &[Address]) -> Result<Trimmed> {
    let due = tx.record(id)?.field(Field::Due);
    let counts = trim::purge(tx, addresses)?;
    let before = tx.record(id)?;
    let mut after = before.clone();
    after.set_field(Field::Due, &due);
    tx.apply_record(&before, &after)?;
    Ok(counts)
}

/// A `task.md` shows the task's fields and its command, so such a value is in each version that was saved with it.
/// This saves the file without that value, erases the earlier versions, and counts them.
fn purge_from_definition(tx: &mut Tx, id: TaskId, task_file: TaskFile) -> Result<u64> {
    let addresses = [DEFINITION.to_owned(), format!("{ORIGINAL_TEXT}{DEFINITION}")]
        .map(|name| Scope::Task(id).address(name));
    let edits = [tx.logged_edits(&addresses[0])?, tx.logged_edits(&addresses[1])?].concat();
    let has_value = |source: &str| match task_file {
        TaskFile::Field(field) => {
            definition::has_entry(source, field.name()) || source.contains(&format!("\"{}\":[", field.name()))
        }
        _ => verify::command(source).is_some(),
    };
    if !edits.iter().any(|logged| has_value(&text::decode(logged.edit.bytes().unwrap_or_default()))) {
        return Ok(0);
    }
    let before = tx.record(id)?;
    let mut after = before.clone();
    if let TaskFile::Field(field) = task_file {
        after.set_field(field, &[]);
    }
    if let Some(shown) = after.file(TaskFile::Definition) {
        let source = match task_file {
            TaskFile::Field(field) => definition::with_unparsed(&shown, field, None),
            _ => verify::with_command(&shown, ""),
        };
        after.keep_original_text(TaskFile::Definition, &source);
    }
    tx.apply_record(&before, &after)?;
    let mut erased = 0;
    for address in &addresses {
        tx.apply(address, Edit::to(tx.value(address)?))?;
        erased += tx.erase_before(address, tx.next_seq()?)?;
    }
    Ok(erased)
}

/// The paths in the tree whose name, versions or drafts have such text.
pub fn paths_with(reader: &Reader, has_text: impl Fn(&[u8]) -> bool) -> Result<BTreeSet<String>> {
    let mut paths = BTreeSet::new();
    reader.each_logged_value(|address, bytes| {
        if has_text(bytes) || has_text(address.name.as_bytes()) {
            paths.insert(address.to_string());
        }
    })?;
    for problem in reader.all_problems()? {
        let draft = if problem.has_draft { reader.draft(problem.id)? } else { None };
        if [problem.path.as_bytes(), problem.cause.as_bytes(), &draft.unwrap_or_default()]
            .into_iter()
            .any(&has_text)
        {
            paths.insert(problem.path);
        }
    }
    for (folder, name, _) in reader.scratch_files()? {
        if reader.scratch(&folder, &name)?.is_some_and(|(bytes, _)| has_text(&bytes)) {
            paths.insert(format!("{folder}/{name}"));
        }
    }
    Ok(paths)
}
