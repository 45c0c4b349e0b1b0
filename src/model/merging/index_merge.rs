//! Merging several machines' `MEMORY.md`. Its lines are taken as a set, so there is never a conflict.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::model::memory::{is_entry, lines, linked_file};

fn line_set(index: &[u8]) -> HashSet<&[u8]> {
    lines(index).map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty()).collect()
}

fn push_line(index: &mut Vec<u8>, line: &[u8]) {
    let newline: &[u8] = if index.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
    if !index.is_empty() && !index.ends_with(b"\n") {
        index.extend(newline);
    }
    index.extend([line, newline].concat());
}

/// Adds the lines that `side` has added to `base`, each below the line that it follows there.
pub fn with_additions(index: &[u8], base: &[u8], side: &[u8]) -> Vec<u8> {
    let (known, old) = (line_set(index), line_set(base));
    // A memory's line keeps its place when it is reworded.
    let place =
        |line: &[u8]| linked_file(line).map_or_else(|| line.trim_ascii_end().to_vec(), String::into_bytes);
    let places: HashSet<Vec<u8>> = lines(index).map(place).collect();
    let (mut added, mut above) = (HashMap::<Option<Vec<u8>>, Vec<&[u8]>>::new(), None);
    for line in lines(side).map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty()) {
        above = Some(place(line)).filter(|place| places.contains(place)).or(above);
        if !known.contains(line) && !old.contains(line) {
            added.entry(above.clone()).or_default().push(line);
        }
    }
    let mut merged = Vec::new();
    for line in [None].into_iter().chain(lines(index).map(Some)) {
        merged.extend(line.unwrap_or_default());
        let below = added.remove(&line.map(place));
        below.into_iter().flatten().for_each(|line| push_line(&mut merged, line));
    }
    merged
}

/// The lines that link to nothing, apart from those in `except`.
pub fn prose(index: &[u8], except: &[u8]) -> Vec<u8> {
    let except = line_set(except);
    let is_prose = |line: &&[u8]| linked_file(line).is_none() && !except.contains(line.trim_ascii_end());
    lines(index).filter(is_prose).flatten().copied().collect()
}

/// Drops the lines of `base` that `side` has dropped.
pub fn without_removals(index: &[u8], base: &[u8], side: &[u8]) -> Vec<u8> {
    let removed = &line_set(base) - &line_set(side);
    lines(index).filter(|line| !removed.contains(line.trim_ascii_end())).flatten().copied().collect()
}

/// The files whose lines differ between two indexes.
pub fn differing_files(one: &[u8], other: &[u8]) -> BTreeSet<String> {
    line_set(one).symmetric_difference(&line_set(other)).filter_map(|line| linked_file(line)).collect()
}

/// What the index should say of a memory.
pub enum IndexListing {
    Forgotten,
    Present {
        line: String,
        /// The lines that its versions were given. Any other is a person's, and stays.
        generated: Vec<String>,
        /// Whether it must have a line. Someone may have taken it off the index on purpose.
        is_required: bool,
    },
}

/// Leaves each of these files with its current line, once, or with a person's line, or with none.
pub fn with_listings(index: &[u8], files: &BTreeMap<String, IndexListing>) -> Vec<u8> {
    let listing = |line: &[u8]| files.get_key_value(&linked_file(line)?);
    let is_generated = |line: &[u8], listing: &IndexListing| {
        matches!(listing, IndexListing::Present { generated, .. }
            if generated.iter().any(|generated| generated.as_bytes() == line.trim_ascii_end()))
    };
    let by_hand = |line| listing(line).filter(|(_, listing)| !is_generated(line, listing));
    let mut listed: HashSet<&String> = lines(index).filter_map(by_hand).map(|(file, _)| file).collect();
    let mut merged = Vec::new();
    for old in lines(index) {
        match listing(old) {
            Some((_, IndexListing::Forgotten)) if is_entry(old) => {}
            Some((file, listing @ IndexListing::Present { line, .. })) if is_generated(old, listing) => {
                if listed.insert(file) {
                    merged.extend([line.as_bytes(), &old[old.trim_ascii_end().len()..]].concat());
                }
            }
            _ => merged.extend(old),
        }
    }
    for (_, listing) in files.iter().filter(|(file, _)| !listed.contains(file)) {
        if let IndexListing::Present { line, is_required: true, .. } = listing {
            push_line(&mut merged, line.as_bytes());
        }
    }
    merged
}
