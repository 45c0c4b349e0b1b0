//! Finding what has some words, and keeping the index for that.

use crate::model::Result;
use crate::model::caller::Caller;
use crate::model::task::search::{self, SearchSubject, SearchedFile};
use crate::store::{IndexEntry, Reader, Store};

/// A search reads up to this many changes itself, and writes nothing.
const UNINDEXED_CHANGES: usize = 200;
/// Each step holds the write lock for a moment.
const CHANGES_A_STEP: usize = 2000;
/// For other writers to get their turn.
const PAUSE: std::time::Duration = std::time::Duration::from_millis(2);

/// Each with its text.
pub fn files_of(reader: &Reader, subject: &SearchSubject) -> Result<Vec<(SearchedFile, String)>> {
    Ok(match subject {
        SearchSubject::Record(id) => search::files_of(&reader.record(*id)?),
        SearchSubject::Value(address) => Vec::from_iter(
            reader.text(address)?.map(|content| (SearchedFile::Stored(address.clone()), content)),
        ),
    })
}

fn compared_text(reader: &Reader, subject: &SearchSubject) -> Result<Vec<u8>> {
    Ok(search::compared_text(&files_of(reader, subject)?))
}

/// Those that have a file with every word.
pub fn subjects_with(reader: &Reader, words: &[String]) -> Result<Vec<SearchSubject>> {
    let changed = reader.unindexed(usize::MAX)?.subjects;
    let mut found = Vec::new();
    reader.each_indexed(words, |subject, compared| {
        if search::has_all(compared, words) && !changed.contains_key(&subject) {
            found.push(subject);
        }
    })?;
    let changed = Vec::from_iter(changed.into_keys());
    let matches =
        reader.each(&changed, |subject| Ok(search::has_all(&compared_text(reader, subject)?, words)))?;
    found.extend(
        changed.into_iter().zip(matches).filter_map(|(subject, is_match)| is_match.then_some(subject)),
    );
    Ok(found)
}

/// Call it before a search. If the store cannot be written now, that search is only slower.
pub fn update_index(store: &Store, caller: &Caller) {
    let is_behind =
        store.read(caller, |reader| Ok(reader.unindexed(UNINDEXED_CHANGES + 1)?.changes > UNINDEXED_CHANGES));
    if is_behind.unwrap_or(false) && !store.is_in_long_write() {
        while index_next_changes(store, caller).unwrap_or(false) {
            std::thread::sleep(PAUSE);
        }
    }
}

/// Returns whether there may be more.
fn index_next_changes(store: &Store, caller: &Caller) -> Result<bool> {
    let (unindexed, entries) = store.read(caller, |reader| {
        let unindexed = reader.unindexed(CHANGES_A_STEP)?;
        let entries = reader.each(&Vec::from_iter(&unindexed.subjects), |&(subject, &position)| {
            let text = compared_text(reader, subject)?;
            Ok(IndexEntry { subject: subject.clone(), position, grams: search::grams_to_index(&text), text })
        })?;
        Ok((unindexed, entries))
    })?;
    store.write_unsynced(caller, |tx| tx.add_to_search_index(&unindexed, &entries))?;
    Ok(unindexed.changes == CHANGES_A_STEP)
}
