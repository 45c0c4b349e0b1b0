//! Keeping the commits that are on no remote and no other branch, and reading them once git has pruned them.

use std::collections::HashMap;

use super::WorkSite;
use crate::git::{GitCommit, GitObject, Objects, TreeChange};
use crate::local::snapshots::{KeptCommit, KeptObject};
use crate::model::Result;
use crate::model::caller::Checkout;
use crate::model::work::WorkPath;
use crate::model::work::limits::FILE_BYTES;

/// In a repository with one branch and no remote, every commit is such a one. So only the latest are kept.
pub const MAX_COMMITS: usize = 200;
/// How much one snapshot copies. A commit that does not fit is passed over.
const MAX_OBJECTS: usize = 5000;
pub const MAX_BYTES: u64 = 20_000_000;

/// Does nothing for a revision that has been seen before.
pub fn keep(site: &WorkSite, checkout: &Checkout) -> Result<()> {
    let Some(revision) = &checkout.revision else { return Ok(()) };
    if site.snapshots.history_of(revision)?.is_some() {
        return Ok(());
    }
    let objects = site.objects();
    let own_branch = format!("--exclude={}", checkout.branch.as_deref().unwrap_or_default());
    let history =
        objects.commits(&[revision, "--not", &own_branch, "--branches", "--remotes"], MAX_COMMITS)?;
    let mut unknown = Vec::new();
    for commit in &history {
        if !site.snapshots.knows_commit(&commit.id)? {
            unknown.push(commit);
        }
    }
    let copies = copy(&objects, &unknown)?;
    let ids = Vec::from_iter(history.iter().map(|commit| commit.id.as_str()));
    site.snapshots.add_history(revision, &ids, &copies)
}

/// The git objects that a commit adds, each with its path.
fn added_by(commit: &GitCommit, changes: Vec<TreeChange>) -> Vec<(WorkPath, String)> {
    let mut added =
        vec![(WorkPath::default(), commit.id.clone()), (WorkPath::default(), commit.tree.clone())];
    added.extend(changes.into_iter().filter_map(|change| Some((change.path, change.after?.id))));
    added
}

fn copy(objects: &Objects, commits: &[&GitCommit]) -> Result<Vec<KeptCommit>> {
    let mut changes = objects.changes_of(commits)?;
    let mut wanted = Vec::new();
    let mut room = MAX_OBJECTS;
    for commit in commits {
        let added = added_by(commit, changes.remove(&commit.id).unwrap_or_default());
        if added.len() <= room {
            room -= added.len();
            wanted.push(added);
        } else {
            wanted.push(Vec::new());
        }
    }
    let mut sizes = objects.sizes(&Vec::from_iter(wanted.iter().flatten().map(|(_, id)| id.as_str())))?;
    sizes.retain(|_, size| *size <= FILE_BYTES);
    let mut room = MAX_BYTES;
    let mut fitting = HashMap::new();
    for added in &mut wanted {
        let its_sizes = Vec::from_iter(added.iter().filter_map(|(_, id)| sizes.get_key_value(id)));
        match room.checked_sub(its_sizes.iter().map(|(_, size)| **size).sum()) {
            Some(left) => {
                room = left;
                fitting.extend(its_sizes.into_iter().map(|(id, size)| (id.clone(), *size)));
            }
            None => added.clear(),
        }
    }
    let read = objects.read_sized(fitting)?;
    let mut copies = Vec::new();
    for (commit, added) in commits.iter().zip(wanted) {
        let with_bytes =
            |(path, id): (WorkPath, String)| Some(KeptObject { path, object: read.get(&id)?.clone() });
        let objects = Vec::from_iter(added.into_iter().filter_map(with_bytes));
        copies.push(KeptCommit { id: commit.id.clone(), objects });
    }
    Ok(copies)
}

/// What is kept of a revision's commits, if git no longer has that revision.
pub fn pruned_objects(site: &WorkSite, revision: &str) -> Result<Vec<GitObject>> {
    let history = site.snapshots.history_of(revision)?.unwrap_or_default();
    let mut kept = Vec::new();
    if !history.is_empty() && !site.objects().has(revision)? {
        for commit in &history {
            kept.extend(site.snapshots.objects_of(commit)?);
        }
    }
    Ok(kept)
}
