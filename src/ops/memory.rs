//! Long-lived memory: Markdown files, and their index kept in step with them.

use super::{Mode, task};
use crate::model::error::optional;
use crate::model::history::change::{Address, Edit, Scope};
use crate::model::history::{fork, replay};
use crate::model::memory::{self, INDEX, Memory};
use crate::model::task::name;
use crate::model::{Kind, Result, text};
use crate::store::{Reader, Tx};

pub fn index() -> Address {
    Scope::Memory.address(INDEX)
}

/// Saves a memory, and adds or refreshes its line in the index. No content is ever refused.
pub fn save(tx: &mut Tx, file: &str, bytes: &[u8], mode: Mode) -> Result<()> {
    name::check_permanent(file)?;
    let address = Scope::Memory.address(file);
    let before = tx.value(&address)?;
    task::save_bytes(tx, &address, bytes, mode, false)?;
    if file == INDEX {
        // A whole save must read back as written, so duplicate lines are dropped only after an append.
        return if mode == Mode::Append { reindex(tx, |lines| lines) } else { Ok(()) };
    }
    update_index(tx, file, before)
}

/// Brings the index in step with a file that has just changed from `before`.
pub(super) fn update_index(tx: &mut Tx, file: &str, before: Option<Vec<u8>>) -> Result<()> {
    let line = |bytes: Vec<u8>| Memory::parse(file, &bytes).index_line();
    match tx.value(&Scope::Memory.address(file))? {
        None => reindex(tx, |index| memory::without_file(&index, file)),
        Some(bytes) if memory::is_indexed(file) => {
            reindex(tx, |index| memory::with_line(&index, file, before.map(line).as_deref(), &line(bytes)))
        }
        Some(_) => Ok(()),
    }
}

pub fn delete(tx: &mut Tx, file: &str) -> Result<()> {
    task::delete_bytes(tx, &Scope::Memory.address(file))?;
    if file == INDEX { Ok(()) } else { update_index(tx, file, None) }
}

fn reindex(tx: &mut Tx, change: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Result<()> {
    let before = tx.value(&index())?.unwrap_or_default();
    let after = without_duplicates(tx, change(before.clone()))?;
    // As an append, a new line survives a merge with one added on another machine.
    match after.strip_prefix(before.as_slice()) {
        Some([]) => Ok(()),
        Some(added) => tx.apply(&index(), Edit::Append(added.to_vec())),
        None => erase_old_indexes(tx).and_then(|()| tx.apply(&index(), Edit::Set(after))),
    }
}

/// The index without the generated line of any memory that has another.
pub(super) fn without_duplicates(reader: &Reader, mut lines: Vec<u8>) -> Result<Vec<u8>> {
    for file in memory::listed_twice(&lines) {
        if let Some(bytes) = reader.value(&Scope::Memory.address(&file))? {
            lines = memory::without_duplicate(&lines, &file, &Memory::parse(&file, &bytes).index_line());
        }
    }
    Ok(lines)
}

/// Erases all but the last few versions of the index that crumbfs saved when a memory changed. Each is a copy
/// of the whole index, so they add up. Versions that someone wrote directly stay.
pub fn erase_old_indexes(tx: &mut Tx) -> Result<()> {
    const KEPT: usize = 8;
    let (address, generated) = (index(), tx.saves_with_other_files(&index())?);
    if generated.len() < 2 * KEPT {
        return Ok(());
    }
    let (old, edits) = (&generated[..generated.len() - KEPT], tx.logged_edits(&address)?);
    let Some(current) = replay::replay(&address, &edits).save() else { return Ok(()) };
    // To erase a save that the current one had not seen could change the value.
    let replaced = fork::past(&edits, current.seen.iter().copied());
    let due =
        edits.iter().filter(|logged| replaced.contains(&logged.id) && old.binary_search(&logged.seq).is_ok());
    due.into_iter().try_for_each(|logged| tx.erase_version(&address, logged.seq))
}

/// Imports a folder of memories. Nothing here is overwritten: the indexes are joined, and a different file of
/// the same name is kept beside the one that is there.
pub fn adopt(tx: &mut Tx, files: &[(String, Vec<u8>)]) -> Result<()> {
    if let Some((_, theirs)) = files.iter().find(|(file, _)| file == INDEX) {
        let ours = tx.value(&index())?.unwrap_or_default();
        let known: Vec<&[u8]> = ours.split(|byte| *byte == b'\n').collect();
        let lines = theirs
            .split_inclusive(|byte| *byte == b'\n')
            .filter(|line| !known.contains(&line.strip_suffix(b"\n").unwrap_or(line)));
        let added: Vec<u8> =
            if ours.is_empty() { theirs.clone() } else { lines.flatten().copied().collect() };
        let gap: &[u8] =
            if added.is_empty() || ours.is_empty() || ours.ends_with(b"\n") { b"" } else { b"\n" };
        save(tx, INDEX, &[gap, &added].concat(), Mode::Append)?;
    }
    for (file, bytes) in files.iter().filter(|(file, _)| file != INDEX && !name::is_scratch(file)) {
        keep_beside(tx, file, bytes)?;
    }
    tx.set_summary("adopted", text::count(files.len(), "memory file"));
    Ok(())
}

/// Saves a memory under this name, or as `copy-NAME` if a different one has it.
fn keep_beside(tx: &mut Tx, file: &str, bytes: &[u8]) -> Result<()> {
    name::check_permanent(file)?;
    match tx.value(&Scope::Memory.address(file))? {
        None => save(tx, file, bytes, Mode::Replace),
        Some(there) if there == bytes => Ok(()),
        Some(_) => keep_beside(tx, &format!("copy-{file}"), bytes),
    }
}

pub fn all(reader: &Reader) -> Result<Vec<Memory>> {
    let files = reader.names(Scope::Memory, "")?.into_iter().filter(|file| memory::is_indexed(file));
    files
        .map(|file| {
            Ok(Memory::parse(&file, &reader.value(&Scope::Memory.address(&file))?.unwrap_or_default()))
        })
        .collect()
}

/// Saves a fact under `name`, or under a new name made from its first words. Returns the file's name.
pub fn remember(tx: &mut Tx, fact: &str, name: Option<&str>, kind: Option<&str>) -> Result<String> {
    let fact = text::trim(fact);
    if fact.is_empty() {
        return Err(Kind::Invalid.because("there is nothing to remember", "give the lesson as text"));
    }
    let stem = stem(fact, name);
    for attempt in 1.. {
        let stem = if attempt == 1 { stem.clone() } else { format!("{stem}-{attempt}") };
        let (file, source) = (format!("{stem}.md"), memory::compose(&stem, kind, fact));
        name::check_permanent(&file)?;
        if name.is_some()
            || tx.value(&Scope::Memory.address(&file))?.is_none_or(|there| there == source.as_bytes())
        {
            return save(tx, &file, source.as_bytes(), Mode::Replace).map(|()| file);
        }
    }
    Err(Kind::Exists.because("every name for this memory is taken", "give it a name"))
}

/// The name of a new memory's file, without `.md`.
pub fn stem(fact: &str, name: Option<&str>) -> String {
    let stem = name.map_or_else(|| text::slug(fact, 40), |name| name.trim_end_matches(".md").to_owned());
    if stem.is_empty() || stem.eq_ignore_ascii_case("memory") { "note".to_owned() } else { stem }
}

/// Deletes a memory by its name, with or without `.md`. Returns the file's name.
pub fn forget(tx: &mut Tx, name: &str) -> Result<String> {
    let name = name.strip_prefix("memory/").unwrap_or(name);
    name::check_permanent(name)?;
    for file in [format!("{name}.md"), name.to_owned()] {
        if optional(delete(tx, &file))?.is_some() {
            return Ok(file);
        }
    }
    Err(Kind::NotFound.because(format!("there is no memory {}", text::quote(name)), "see `crumbfs memories`"))
}
