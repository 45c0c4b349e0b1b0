//! Whether a change to a file lives on in another version of it. Work is edited all the time, so "gone" cannot mean
//! that some byte differs.

use std::collections::HashSet;

use super::WholeFile;

/// A smaller file that shrinks was edited, and not wiped.
const SMALL_BYTES: u64 = 200;

/// One file before and after it was worked on. `None` means that it does not exist.
#[derive(Clone, Copy)]
pub struct FileChange<'f> {
    pub base: Option<&'f WholeFile>,
    pub work: Option<&'f WholeFile>,
}

impl FileChange<'_> {
    /// Whether the other version has the change, or at least half of its lines.
    pub fn survives_in(self, other: Option<&WholeFile>) -> bool {
        if is_same(self.work, other) || is_same(self.work, self.base) {
            return true;
        }
        let (Some(work), Some(other)) = (self.work, other) else { return false };
        if is_same(self.base, Some(other)) || !is_text(work) || !is_text(other) {
            return false;
        }
        let before = self.base.map(lines).unwrap_or_default();
        let after = lines(work);
        let there = lines(other);
        let mut kept = Vec::from_iter(after.difference(&before).map(|added| there.contains(added)));
        if kept.is_empty() {
            kept.extend(before.difference(&after).map(|removed| !there.contains(removed)));
        }
        kept.iter().filter(|is_kept| **is_kept).count() * 2 >= kept.len()
    }

    /// Whether the other version has every line that the change adds.
    pub fn is_wholly_in(self, other: &WholeFile) -> bool {
        let before = self.base.map(lines).unwrap_or_default();
        let there = lines(other);
        self.work.map(lines).unwrap_or_default().difference(&before).all(|added| there.contains(added))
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
}
