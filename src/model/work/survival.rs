//! Whether a change to a file lives on in another version of it. Work is edited all the time, so a loss is told only
//! when most of it has gone. But work is said to be somewhere only when all of it is.

use std::collections::{HashMap, HashSet};

use super::WholeFile;

/// A smaller file that shrinks was edited, and not wiped.
const SMALL_BYTES: u64 = 200;
/// Changing fewer of someone else's lines is an edit, and no overwrite.
const OVERWRITTEN_LINES: usize = 3;

/// One file before and after it was worked on. `None` means that it does not exist.
#[derive(Clone, Copy)]
pub struct FileChange<'f> {
    pub base: Option<&'f WholeFile>,
    pub work: Option<&'f WholeFile>,
}

impl<'f> FileChange<'f> {
    fn is_exactly_in(self, other: Option<&WholeFile>) -> bool {
        is_same(self.work, other) || is_same(self.work, self.base)
    }

    /// The work and the other version, if only their lines can tell.
    fn texts_to_compare<'o>(self, other: Option<&'o WholeFile>) -> Option<(&'f WholeFile, &'o WholeFile)> {
        if self.is_exactly_in(other) || is_same(self.base, other) {
            return None;
        }
        self.work.zip(other).filter(|(work, other)| is_text(work) && is_text(other))
    }

    /// Whether the other version has the change, or at least half of its lines.
    pub fn survives_in(self, other: Option<&WholeFile>) -> bool {
        let Some((work, other)) = self.texts_to_compare(other) else { return self.is_exactly_in(other) };
        let before = self.base.map(lines).unwrap_or_default();
        let after = lines(work);
        let there = lines(other);
        let mut kept = Vec::from_iter(after.difference(&before).map(|added| there.contains(added)));
        if kept.is_empty() {
            kept.extend(before.difference(&after).map(|removed| !there.contains(removed)));
        }
        kept.iter().filter(|is_kept| **is_kept).count() * 2 >= kept.len()
    }

    /// Whether the other version has every line that the change adds, or if it adds none, lacks those that it removes.
    pub fn is_wholly_in(self, other: Option<&WholeFile>) -> bool {
        let Some((work, other)) = self.texts_to_compare(other) else { return self.is_exactly_in(other) };
        let before = self.base.map(line_counts).unwrap_or_default();
        let after = line_counts(work);
        let there = line_counts(other);
        let count =
            |counts: &HashMap<&[u8], usize>, line: &[u8]| counts.get(line).copied().unwrap_or_default();
        let added = Vec::from_iter(after.keys().filter(|line| count(&after, line) > count(&before, line)));
        let removed = Vec::from_iter(before.keys().filter(|line| count(&after, line) < count(&before, line)));
        if added.is_empty() {
            return !removed.is_empty()
                && removed.iter().all(|line| count(&there, line) <= count(&after, line));
        }
        added.iter().all(|line| count(&there, line) >= count(&after, line))
    }

    /// Whether it survives in a file of another name. With no lines of its own to go by, it must be an exact copy.
    pub fn moved_to(self, other: &WholeFile) -> bool {
        let Some(work) = self.work else { return false };
        let before = self.base.map(lines).unwrap_or_default();
        let adds_lines = is_text(work) && !lines(work).is_subset(&before);
        work.bytes == other.bytes || adds_lines && self.survives_in(Some(other))
    }
}

/// Whether so little is left of a file that it was hardly an edit.
pub fn is_wiped(size_before: u64, size_after: u64) -> bool {
    size_before > 0 && size_after == 0 || size_before > SMALL_BYTES && size_after < size_before / 4
}

/// Whether the new version drops so much of the old that it is more than a small edit.
pub fn is_overwrite(old: &WholeFile, new: &WholeFile) -> bool {
    let before = lines(old);
    let dropped = before.difference(&lines(new)).count();
    !is_text(old) || dropped >= OVERWRITTEN_LINES || dropped == before.len()
}

pub fn is_text(file: &WholeFile) -> bool {
    !file.mode.is_link() && !file.bytes.contains(&0)
}

/// Whether git would take the second for the first. It converts line endings.
pub fn is_same(first: Option<&WholeFile>, second: Option<&WholeFile>) -> bool {
    let (Some(first), Some(second)) = (first, second) else { return first == second };
    let differs_in_endings = || is_text(first) && without_returns(first).eq(without_returns(second));
    let has_same_bytes = first.bytes == second.bytes || differs_in_endings();
    first.mode.is_like(second.mode) && has_same_bytes
}

fn without_returns(file: &WholeFile) -> impl Iterator<Item = &u8> {
    file.bytes.iter().filter(|byte| **byte != b'\r')
}

fn line_counts(file: &WholeFile) -> HashMap<&[u8], usize> {
    let mut counts = HashMap::new();
    for line in
        file.bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty())
    {
        *counts.entry(line).or_default() += 1;
    }
    counts
}

/// Each line's letters and digits, so that a formatter changes few of them.
fn lines(file: &WholeFile) -> HashSet<Vec<u8>> {
    let counts = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let lines = file.bytes.split(|byte| matches!(byte, b'\n' | b'\r'));
    let lines = lines.map(|line| Vec::from_iter(line.iter().copied().filter(counts)));
    lines.filter(|line| !line.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::work::FileMode;

    fn file(text: &str) -> Option<WholeFile> {
        (text != "none").then(|| WholeFile { mode: FileMode::PLAIN, bytes: text.into() })
    }

    #[test]
    fn work_survives_an_edit_and_not_a_revert() {
        for (base, work, other, survives) in [
            ("a\n", "a\nb\nc\n", "a\nb\nc\nd\n", true),
            ("a\n", "a\nb\nc\n", "a\nb\n", true),
            ("a\n", "a\nb('x')\n", "a\n    b(\"x\");\n", true),
            ("a\n", "a\nb\nc\n", "a\n", false),
            ("a\n", "a\r\nb\r\n", "a\r\n", false),
            ("a\n", "a\nb\nc\n", "a\nz\n", false),
            ("a\nb\n", "a\n", "a\nz\n", true),
            ("a\nb\n", "a\n", "a\nb\nz\n", false),
            ("a < b\n", "a > b\n", "a < b\n", false),
            ("none", "a\n", "none", false),
            ("none", "", "none", false),
            ("none", "\0a", "\0b", false),
            ("a\n", "none", "none", true),
            ("a\n", "none", "a\n", false),
        ] {
            let (before, after) = (file(base), file(work));
            let change = FileChange { base: before.as_ref(), work: after.as_ref() };
            assert_eq!(change.survives_in(file(other).as_ref()), survives, "{base:?} {work:?} {other:?}");
        }
    }

    #[test]
    fn work_is_wholly_somewhere_only_with_every_line() {
        for (base, work, other, is_there) in [
            ("a\n", "a\nb\nc\n", "z\na\nb\nc\n", true),
            ("a\n", "a\nb\nc\n", "a\nb\n", false),
            ("a\n", "a\na\n", "a\nz\n", false),
            ("a < b\n", "a > b\n", "a < b\nz\n", false),
            ("a\nb\n", "b\na\n", "a\nb\nz\n", false),
            ("a\nb\n", "a\n", "a\nz\n", true),
        ] {
            let (before, after) = (file(base), file(work));
            let change = FileChange { base: before.as_ref(), work: after.as_ref() };
            assert_eq!(change.is_wholly_in(file(other).as_ref()), is_there, "{base:?} {work:?} {other:?}");
        }
    }
}
