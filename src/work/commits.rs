//! Keeping the commits that are on no remote and no other branch, and reading them once git has pruned them.

use std::collections::{HashMap, HashSet};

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

/// Runs `work`, and meanwhile keeps the commits of a new revision, so that those add little to a hook's time. A failure
/// is left for [`keep`] to meet.
pub fn keep_during<T>(site: &WorkSite, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let checkout = site.repository.checkout();
    let Some(revision) = &checkout.revision else { return work() };
    if site.snapshots.history_of(revision)?.is_some() {
        return work();
    }
    let WorkSite { repository, folder, git, .. } = site.clone();
    std::thread::scope(|scope| {
        scope.spawn(|| keep(&WorkSite { repository, folder, snapshots: &folder.open()?, git }, &checkout));
        work()
    })
}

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

/// What is kept of the commits that git no longer has, from this revision back.
pub fn pruned_objects(site: &WorkSite, revision: &str) -> Result<Vec<GitObject>> {
    let mut kept = Vec::new();
    let mut seen = HashSet::new();
    let mut tips = vec![revision.to_owned()];
    while let Some(tip) = tips.pop() {
        if seen.contains(&tip) || !site.snapshots.knows_commit(&tip)? || site.objects().has(&tip)? {
            continue;
        }
        // Its branch may have been stacked on another, which has gone too.
        for commit in site.snapshots.history_of(&tip)?.into_iter().flatten().chain([tip]) {
            if seen.insert(commit.clone()) {
                let objects = site.snapshots.objects_of(&commit)?;
                tips.extend(objects.iter().flat_map(GitObject::parents));
                kept.extend(objects);
            }
        }
    }
    Ok(kept)
}
