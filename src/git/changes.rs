//! What has happened in a work tree since a breadcrumb was saved.

use std::path::Path;

use super::command::inspect;
use super::repository::hash;
use crate::model::time::Time;

/// The git commits and changed files since a breadcrumb, so that an agent can check what `DONE` claims.
pub fn changes_since(top: &Path, revision: Option<&str>, at: Time) -> Vec<String> {
    const LINES: usize = 10;
    // A revision may have come from another machine, so it is checked before git sees it.
    let revision = revision.and_then(hash);
    let range =
        revision.as_ref().map_or_else(|| format!("--since={at}"), |revision| format!("{revision}..HEAD"));
    let commits = inspect(top, &["log", "--format=commit %h %s", "-n", "50", &range, "--"]);
    let Some(changed) = inspect(top, &["status", "--short"]) else { return Vec::new() };
    if let (None, Some(revision)) = (&commits, &revision) {
        return vec![format!("commit {} is not in this repository; fetch it first", &revision[..8])];
    }
    let committed =
        revision.and_then(|revision| inspect(top, &["diff", "--name-status", &revision, "HEAD", "--"]));
    let mut lines = Vec::new();
    for (label, output) in [("", commits), ("committed: ", committed), ("uncommitted: ", Some(changed))] {
        let all: Vec<&str> = output.iter().flat_map(|output| output.lines()).collect();
        lines.extend(all.iter().take(LINES).map(|line| format!("{label}{}", line.trim().replace('\t', " "))));
        lines.extend((all.len() > LINES).then(|| format!("{label}and more")));
    }
    if lines.is_empty() { vec!["no commit and no changed file".to_owned()] } else { lines }
}
