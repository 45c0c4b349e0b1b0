//! Merging two edits of one text, line by line.

use std::ops::Range;

use similar::{Algorithm, DiffTag, MergeResolution, TextMerge};

use super::text;

pub const CONFLICT_START: &str = "<<<<<<< saved meanwhile";
const CONFLICT_MIDDLE: &str = "=======";
const CONFLICT_END: &str = ">>>>>>> this save";

pub struct MergedText {
    pub text: String,
    /// Whether both sides changed the same lines.
    pub has_conflict: bool,
}

/// What to keep of lines that both sides changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// Between git's markers.
    Both,
    Written,
}

/// Applies the changes from `base` to `written` to `current`. A line's ending does not count as a change.
pub fn merge(base: &str, written: &str, current: &str, keep: Keep) -> MergedText {
    let [base_lines, ours, theirs] = [base, written, current].map(|text| Vec::from_iter(text::lines(text)));
    if theirs == base_lines || ours == base_lines {
        let text = if theirs == base_lines { written } else { current };
        return MergedText { text: text.to_owned(), has_conflict: false };
    }
    let ended = |lines: &[&str], newline: &str| -> String {
        lines.iter().flat_map(|line| [*line, newline]).collect()
    };
    let texts = [&base_lines, &ours, &theirs].map(|lines| ended(lines, "\n"));
    let (mut lines, mut has_conflict) = (Vec::new(), false);
    for region in TextMerge::from_lines(&texts[0], &texts[1], &texts[2]).regions() {
        let (ours, theirs) = (part(&ours, region.ours_range()), part(&theirs, region.theirs_range()));
        match region.resolution() {
            MergeResolution::Theirs => lines.extend(theirs),
            MergeResolution::Conflict => {
                lines.extend(
                    merge_neighbours(part(&base_lines, region.base_range()), ours, theirs).unwrap_or_else(
                        || {
                            has_conflict = true;
                            match keep {
                                Keep::Both => {
                                    [&[CONFLICT_START], theirs, &[CONFLICT_MIDDLE], ours, &[CONFLICT_END]]
                                        .concat()
                                }
                                Keep::Written => ours.to_vec(),
                            }
                        },
                    ),
                );
            }
            _ => lines.extend(ours),
        }
    }
    MergedText { text: ended(&lines, text::newline_of(written)), has_conflict }
}

fn part<'l, 't>(lines: &'l [&'t str], range: Range<usize>) -> &'l [&'t str] {
    lines.get(range).unwrap_or_default()
}

/// Like git, the library reports a conflict when two edits are on adjacent lines. But two people often tick
/// neighbouring boxes, or both add lines at the end, so this merges such edits. `None` if they overlap.
fn merge_neighbours<'t>(base: &[&'t str], ours: &[&'t str], theirs: &[&'t str]) -> Option<Vec<&'t str>> {
    let mut edits = [edits(base, theirs), edits(base, ours)].concat();
    edits.sort_by_key(|(replaced, _)| (replaced.start, replaced.end));
    edits.dedup();
    // One side may have seen the other's new lines, and added to them.
    edits.dedup_by(|(later, more), (earlier, first)| {
        let is_extension = later == earlier
            && Range::is_empty(later)
            && (more.starts_with(first) || first.starts_with(more));
        *first = if is_extension { (*first).max(*more) } else { *first };
        is_extension
    });
    let (mut lines, mut done) = (Vec::new(), 0);
    for (replaced, new) in edits {
        lines.extend(base.get(done..replaced.start)?.iter().chain(new));
        done = replaced.end;
    }
    Some([&lines, base.get(done..)?].concat())
}

/// The ranges of `base` that were replaced, each with its new lines.
fn edits<'l, 't>(base: &[&'t str], edited: &'l [&'t str]) -> Vec<(Range<usize>, &'l [&'t str])> {
    let mut edits = Vec::new();
    for (tag, old, new) in
        similar::capture_diff_slices(Algorithm::Myers, base, edited).iter().map(|op| op.as_tag_tuple())
    {
        match tag {
            DiffTag::Equal => {}
            _ if old.len() == new.len() => {
                edits.extend(old.map(|at| at..at + 1).zip(part(edited, new).chunks(1)))
            }
            _ => edits.push((old, part(edited, new))),
        }
    }
    edits
}
