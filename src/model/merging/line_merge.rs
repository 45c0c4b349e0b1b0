//! Merging two edits of one text, line by line. An edit that is too large to compare quickly counts as a rewrite of
//! all that lies between its first and its last change.

use std::ops::Range;

use similar::{Algorithm, DiffTag, MergeRegion, MergeResolution, TextMerge};

use super::diff_cost::is_quick_to_diff;
use crate::model::text;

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
    let (mut lines, mut has_conflict) = (Vec::new(), false);
    for region in regions(&base_lines, &ours, &theirs) {
        let (base, ours, theirs) = match region {
            Region::Settled(settled) => {
                lines.extend(settled);
                continue;
            }
            Region::Disputed { base, ours, theirs } => (base, ours, theirs),
        };
        let merged = merge_neighbours(base, ours, theirs);
        has_conflict |= merged.is_none();
        lines.extend(match (merged, keep) {
            (Some(merged), _) => merged,
            (None, Keep::Both) => {
                [&[CONFLICT_START], theirs, &[CONFLICT_MIDDLE], ours, &[CONFLICT_END]].concat()
            }
            (None, Keep::Written) => ours.to_vec(),
        });
    }
    MergedText { text: ended(&lines, text::newline_of(written)), has_conflict }
}

fn ended(lines: &[&str], newline: &str) -> String {
    lines.iter().flat_map(|line| [*line, newline]).collect()
}

enum Region<'l, 't> {
    Settled(&'l [&'t str]),
    /// Both sides changed these lines, or their neighbours.
    Disputed {
        base: &'l [&'t str],
        ours: &'l [&'t str],
        theirs: &'l [&'t str],
    },
}

fn regions<'l, 't>(base: &'l [&'t str], ours: &'l [&'t str], theirs: &'l [&'t str]) -> Vec<Region<'l, 't>> {
    if ours == theirs {
        return vec![Region::Settled(ours)];
    }
    if !is_quick_to_diff(base, ours) || !is_quick_to_diff(base, theirs) {
        let (start, end) = common_ends(&[base, ours, theirs]);
        let middle = |lines: &'l [&'t str]| part(lines, start..lines.len() - end);
        return vec![
            Region::Settled(&ours[..start]),
            Region::Disputed { base: middle(base), ours: middle(ours), theirs: middle(theirs) },
            Region::Settled(&ours[ours.len() - end..]),
        ];
    }
    let texts = [base, ours, theirs].map(|lines| ended(lines, "\n"));
    let merge = TextMerge::from_lines(&texts[0], &texts[1], &texts[2]);
    let of_library = |region: &MergeRegion| match region.resolution() {
        MergeResolution::Conflict => Region::Disputed {
            base: part(base, region.base_range()),
            ours: part(ours, region.ours_range()),
            theirs: part(theirs, region.theirs_range()),
        },
        MergeResolution::Theirs => Region::Settled(part(theirs, region.theirs_range())),
        _ => Region::Settled(part(ours, region.ours_range())),
    };
    merge.regions().iter().map(of_library).collect()
}

/// How many lines all these texts share at their start, and how many of the rest at their end.
fn common_ends(texts: &[&[&str]]) -> (usize, usize) {
    let shortest = texts.iter().map(|lines| lines.len()).min().unwrap_or(0);
    let starts_alike = |at: &usize| texts.windows(2).all(|pair| pair[0][*at] == pair[1][*at]);
    let ends_alike = |back: &usize| {
        texts.windows(2).all(|pair| pair[0].iter().nth_back(*back) == pair[1].iter().nth_back(*back))
    };
    let start = (0..shortest).take_while(starts_alike).count();
    (start, (0..shortest - start).take_while(ends_alike).count())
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
    if !is_quick_to_diff(base, edited) {
        let (start, end) = common_ends(&[base, edited]);
        return vec![(start..base.len() - end, part(edited, start..edited.len() - end))];
    }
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
