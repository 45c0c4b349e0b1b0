//! The files that git passes through a program, such as LFS or git-crypt.
//!
//! With that program turned off, git takes such a file for changed whenever it reads it. It reads each file that it
//! wrote in the same second as its index, so these are checked against the index here.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::inspection::{Inspection, Unanswered, in_work_tree};
use super::repository::Repository;
use crate::model::work::WorkPath;
use crate::platform::files::path_from_bytes;

/// Keeps a command line short enough for every system.
const PATHS_AT_ONCE: usize = 100;

/// Those of these files that have a filter.
pub fn filtered<'p>(
    top: &Path,
    git: Inspection,
    paths: impl IntoIterator<Item = &'p WorkPath>,
) -> Result<BTreeSet<WorkPath>, Unanswered> {
    let input = WorkPath::as_input(paths);
    if input.is_empty() {
        return Ok(BTreeSet::new());
    }
    let listed = git.exchange(in_work_tree(top).args(["check-attr", "-z", "--stdin", "filter"]), input)?;
    let fields = Vec::from_iter(listed.split(|byte| *byte == 0));
    let has_filter = |entry: &&[&[u8]]| entry[2] != b"unspecified" && entry[2] != b"unset";
    Ok(fields.chunks_exact(3).filter(has_filter).map(|entry| WorkPath(entry[0].to_vec())).collect())
}

/// Those of these seemingly changed files that have a filter, and are just as git left them.
pub(super) fn as_git_left_them(
    top: &Path,
    git: Inspection,
    changed: &[WorkPath],
) -> Result<Vec<WorkPath>, Unanswered> {
    let index = Repository::at(top).and_then(|repository| written(&repository.dir.join("index")));
    let Some((index_written, _)) = index else { return Ok(Vec::new()) };
    let stat = |path: &WorkPath| written(&top.join(path_from_bytes(&path.0)));
    let is_just_before_index = |path: &&WorkPath| {
        stat(path).is_some_and(|(at, _)| index_written.duration_since(at).is_ok_and(|gap| gap.as_secs() == 0))
    };
    let suspects = Vec::from_iter(filtered(top, git, changed.iter().filter(is_just_before_index))?);
    let mut unchanged = Vec::new();
    for paths in suspects.chunks(PATHS_AT_ONCE) {
        let mut command = in_work_tree(top);
        command.args(["--literal-pathspecs", "ls-files", "-z", "--debug", "--"]);
        let listed =
            git.exchange(command.args(paths.iter().map(|path| path_from_bytes(&path.0))), Vec::new())?;
        // Each path ends with NUL, and is followed by the lines of its `stat`.
        let details = listed.split(|byte| *byte == 0).skip(1).map(String::from_utf8_lossy);
        for (path, details) in paths.iter().zip(details) {
            if stat(path).is_some_and(|now| Some(now) == recorded_in(&details)) {
                unchanged.push(path.clone());
            }
        }
    }
    Ok(unchanged)
}

/// When a file was last written, and its size.
fn written(path: &Path) -> Option<(SystemTime, u64)> {
    let file = path.symlink_metadata().ok()?;
    Some((file.modified().ok()?, file.len()))
}

fn recorded_in(details: &str) -> Option<(SystemTime, u64)> {
    let after = |label: &str| details.split_once(label)?.1.split_whitespace().next();
    let (seconds, nanoseconds) = after("mtime: ")?.split_once(':')?;
    let time = Duration::from_secs(seconds.parse().ok()?)
        .checked_add(Duration::from_nanos(nanoseconds.parse().ok()?))?;
    Some((UNIX_EPOCH.checked_add(time)?, after("size: ")?.parse().ok()?))
}
