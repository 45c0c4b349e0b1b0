//! Keeping `MEMORY.md` in step with the memories through a merge.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::repair::Repair;
use super::trimmed;
use crate::model::history::change::{Address, CommitId, Edit, Scope, Seq};
use crate::model::history::fork::Fork;
use crate::model::history::replay::{self, LoggedEdit};
use crate::model::memory::{self, Memory};
use crate::model::merging::index_merge::{self, IndexListing};
use crate::model::merging::line_merge::{self, Keep};
use crate::model::{Result, limits};
use crate::ops;
use crate::store::{Reader, Tx};

/// How many of a file's latest versions are looked at.
const VERSIONS: usize = 50;

/// `forked` are the values that this merge found changed on several machines.
pub fn repair(tx: &mut Tx, head: Seq, forked: &[Address]) -> Result<()> {
    let forked = Vec::from_iter(
        forked.iter().filter(|address| address.scope == Scope::Memory).map(|address| &address.name),
    );
    let address = ops::memory::index();
    let (edits, current) = (tx.logged_edits(&address)?, tx.value(&address)?.unwrap_or_default());
    let joins = edits.iter().rev().filter(|logged| logged.seq > head && logged.seen.len() > 1);
    let joins = Vec::from_iter(joins.take(VERSIONS).map(|join| Fork::new(&address, &edits, &join.seen)));
    if forked.is_empty() && joins.is_empty() {
        return Ok(());
    }
    let fork = Fork::new(
        &address,
        &edits,
        &trimmed::concurrent(tx, &edits, replay::replay(&address, &edits).heads)?,
    );
    let by_hand = saved_by_hand(tx, &address, &edits)?;
    let joined = join_sides(&fork, &edits, &by_hand, &current);
    let mut files = BTreeSet::from_iter(memory::listed_twice(&joined));
    // The log may hold a save that joined a fork with no repair, and so kept only one side.
    for side in joins.iter().chain([&fork]).flat_map(|fork| &fork.sides) {
        files.extend(index_merge::differing_files(&side.value(), &joined));
    }
    files.extend(forked.iter().map(|file| (*file).clone()));

    let (mut listings, from_repairs) = (BTreeMap::new(), lines_from_repairs(tx, &edits)?);
    for file in files.into_iter().filter(|file| memory::is_indexed(file)) {
        // Whoever last saved the index may have left out a memory on purpose, if it was there by then.
        let since = by_hand.last().copied().filter(|_| !forked.contains(&&file));
        listings.extend(listing(tx, &file, since, &joined, &from_repairs)?.map(|listing| (file, listing)));
    }
    let merged = index_merge::with_listings(&joined, &listings);
    if merged == current || merged.len() > limits::FILE_BYTES {
        return Ok(());
    }
    Repair::new(tx, [(address.clone(), Edit::Set(merged))])?.save_silently(tx, address.to_string())
}

/// The commits in which someone saved or deleted the index itself, or may have by an undo, in order.
fn saved_by_hand(reader: &Reader, address: &Address, edits: &[LoggedEdit]) -> Result<Vec<CommitId>> {
    let (generated, mut found) = (reader.saves_with_other_files(address)?, Vec::new());
    for logged in edits.iter().filter(|logged| matches!(logged.edit, Edit::Set(_) | Edit::Delete)) {
        let commit = reader.commit_of(logged.seq)?;
        if !commit.undoes.is_empty() || generated.binary_search(&logged.seq).is_err() && !commit.is_repair() {
            found.push(logged.id);
        }
    }
    Ok(found)
}

/// The lines that earlier repairs generated. A merged memory may since have had others.
fn lines_from_repairs(reader: &Reader, edits: &[LoggedEdit]) -> Result<Vec<u8>> {
    let (mut known, mut found) = (HashSet::new(), Vec::new());
    for logged in edits {
        let lines = logged.edit.bytes().unwrap_or_default().split_inclusive(|byte| *byte == b'\n');
        let new = Vec::from_iter(lines.filter(|line| known.insert(line.trim_ascii_end())));
        if matches!(logged.edit, Edit::Set(_)) && !new.is_empty() && reader.commit_of(logged.seq)?.is_repair()
        {
            found.extend(new.concat());
        }
    }
    Ok(found)
}

fn join_sides(fork: &Fork, edits: &[LoggedEdit], by_hand: &[CommitId], current: &[u8]) -> Vec<u8> {
    if fork.lost_saves().is_empty() {
        return current.to_vec();
    }
    // Where they do not clash, a merge by lines keeps people's paragraphs whole.
    let by_lines = |base: Option<&str>, later: &str, earlier: &str| {
        Some(line_merge::merge(base.unwrap_or_default(), later, earlier, Keep::Written))
    };
    let merged = fork.merged_text(by_lines).filter(|(_, lost)| lost.is_empty());
    merged.map_or_else(|| join_as_sets(fork, edits, by_hand), |(text, _)| text.into_bytes())
}

fn join_as_sets(fork: &Fork, edits: &[LoggedEdit], by_hand: &[CommitId]) -> Vec<u8> {
    // A person's order and spacing count for more than crumbfs's.
    let mut sides = Vec::from_iter(&fork.sides);
    sides.sort_by_key(|side| Reverse(by_hand.iter().rfind(|id| side.past.contains(id))));
    let Some((first, others)) = sides.split_first() else { return Vec::new() };
    let (mut joined, mut past) = (first.value(), first.past.clone());
    for side in others {
        let (value, base) = (side.value(), fork.base(&past, &side.past));
        let is_new = |id: &CommitId| side.past.contains(id) && !past.contains(id);
        joined = if by_hand.iter().any(is_new) {
            index_merge::without_removals(&index_merge::with_additions(&joined, &base, &value), &base, &value)
        } else if edits.iter().any(|logged| is_new(&logged.id) && logged.edit == Edit::Erased) {
            // Nothing shows any more who added what.
            index_merge::with_additions(&joined, &base, &value)
        } else {
            // With the base erased, any line would look new. But crumbfs adds only links.
            let appends =
                edits.iter().filter(|logged| is_new(&logged.id) && matches!(logged.edit, Edit::Append(_)));
            let appended =
                Vec::from_iter(appends.filter_map(|logged| logged.edit.bytes()).flatten().copied());
            let old = [&base[..], b"\n", &index_merge::prose(&value, &appended)].concat();
            index_merge::with_additions(&joined, &old, &value)
        };
        past.extend(&side.past);
    }
    joined
}

/// `None` for a file that never existed. A memory needs a line if it was saved after commit `since`.
fn listing(
    reader: &Reader,
    file: &str,
    since: Option<CommitId>,
    index: &[u8],
    from_repairs: &[u8],
) -> Result<Option<IndexListing>> {
    let address = Scope::Memory.address(file);
    let edits = reader.logged_edits(&address)?;
    let Some(bytes) = reader.value(&address)? else {
        return Ok(edits.last().map(|_| IndexListing::Forgotten));
    };
    let line_of = |bytes: &[u8]| Memory::parse(file, bytes).index_line();
    let versions = edits
        .iter()
        .rev()
        .take(VERSIONS)
        .filter_map(|logged| Fork::new(&address, &edits, &[logged.id]).sides.pop()?.replayed.value());
    let line = line_of(&bytes);
    let mut generated = Vec::from_iter(versions.map(|bytes| line_of(&bytes)).chain([line.clone()]));
    // Without all versions, only a line's form can show that it was generated.
    let is_trimmed = edits.first().is_some_and(|first| !first.seen.is_empty());
    let lacks_versions =
        is_trimmed || edits.len() > VERSIONS || edits.iter().any(|logged| logged.edit == Edit::Erased);
    generated.extend(memory::lines_like(if lacks_versions { index } else { from_repairs }, &line));
    Ok(Some(IndexListing::Present { line, generated, is_required: edits.last().map(|last| last.id) > since }))
}
