//! Words of a list, and parts of a text.

use std::ops::Range;

/// Where `part` lies in `text`. It must be a slice of `text`.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Whether `word`, in any case, is among the words of `list`, which spaces separate.
pub fn is_in(list: &str, word: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
}
