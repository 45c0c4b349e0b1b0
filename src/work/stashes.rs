//! Work that went into a stash before any snapshot had it, as when one call edits and stashes. It gets a snapshot of
//! its own, so that dropping the stash does not lose it.

use super::WorkSite;
use super::scan::Scan;
use crate::git::{self, GitCommit};
use crate::model::Result;
use crate::model::caller::Checkout;
use crate::model::time::{Span, Time};
use crate::model::work::limits::{FILE_BYTES, NEW_FILES, SNAPSHOT_BYTES};
use crate::model::work::{FileVersion, HashedFile, Shelter, TreeState, WholeFile, hash_of, survival};

const MAX_STASHES: usize = 3;

/// The stashes that were made on one of these branches since `last_look`, and whose work `last` does not have. The
/// oldest comes first.
pub fn unseen(
    site: &WorkSite,
    last: &TreeState,
    now: &TreeState,
    last_look: Option<Time>,
) -> Result<Vec<(Shelter, Scan)>> {
    let mut unseen = Vec::new();
    if !site.repository.may_have_stashed_since(last_look.unwrap_or(Time::EARLIEST)) {
        return Ok(unseen);
    }
    let objects = site.objects();
    let known = site.snapshots.sheltered_work()?;
    for id in objects.stashes()?.into_iter().take(MAX_STASHES) {
        let shelter = Shelter::Stash(id.clone());
        if known.iter().any(|loss| loss.shelter.as_ref() == Some(&shelter)) {
            continue;
        }
        // Its other parents have the index and the untracked files.
        let commits = objects.commits(&[&id, "--not", &format!("{id}^")], 3)?;
        let Some(stash) = commits.first() else { continue };
        // git counts whole seconds.
        let is_new = Some(stash.at.plus(Span(1))) >= last_look;
        let is_made_on = |checkout: &&Checkout| {
            stash.subject.contains(&format!("n {}: ", checkout.branch.as_deref().unwrap_or("(no branch)")))
        };
        if is_new && let Some(checkout) = [&now.checkout, &last.checkout].into_iter().find(is_made_on) {
            let scan = files_of(site, &commits, checkout, last)?;
            if !scan.contents.is_empty() {
                unseen.insert(0, (shelter, scan));
            }
        }
    }
    Ok(unseen)
}

/// Its `contents` are only those that `last` lacks.
fn files_of(site: &WorkSite, commits: &[GitCommit], checkout: &Checkout, last: &TreeState) -> Result<Scan> {
    let objects = site.objects();
    let mut scan = Scan::default();
    let Some(stash) = commits.first() else { return Ok(scan) };
    scan.state.checkout =
        Checkout { branch: checkout.branch.clone(), revision: stash.parents.first().cloned() };
    let with_files = commits.iter().filter(|commit| commit.id == stash.id || commit.parents.is_empty());
    let mut changes =
        Vec::from_iter(objects.changes_of(&Vec::from_iter(with_files))?.into_values().flatten());
    changes.retain(|change| change.before.iter().chain(&change.after).all(|file| file.mode.has_bytes()));
    changes.truncate(NEW_FILES);
    // git has a filtered file as other bytes than the work tree had.
    let filtered = git::filtered(&site.repository.top, site.git, changes.iter().map(|change| &change.path))?;
    let mut sizes = objects.sizes(&Vec::from_iter(
        changes.iter().filter_map(|change| Some(change.after.as_ref()?.id.as_str())),
    ))?;
    sizes.retain(|_, size| *size <= FILE_BYTES);
    if sizes.values().sum::<u64>() > SNAPSHOT_BYTES {
        return Ok(scan);
    }
    let read = objects.read_sized(sizes)?;
    for change in changes {
        let known = last.files.get(&change.path);
        let mut version = FileVersion { file: None, base: change.before, stamp: None, author: None };
        if let Some(after) = change.after {
            let Some(object) = read.get(&after.id).filter(|_| !filtered.contains(&change.path)) else {
                scan.state.files.extend(known.map(|known| (change.path, known.clone())));
                continue;
            };
            let stashed = WholeFile { mode: after.mode, bytes: object.bytes.clone() };
            version.file = Some(hashed(site, stashed, known.and_then(|known| known.file), &mut scan)?);
        }
        scan.state.files.insert(change.path, version);
    }
    Ok(scan)
}

/// The version that a snapshot has is the more exact, since git converts line endings and drops most of a mode.
fn hashed(
    site: &WorkSite,
    stashed: WholeFile,
    known: Option<HashedFile>,
    scan: &mut Scan,
) -> Result<HashedFile> {
    if let Some(known) = known
        && let Some(bytes) = site.snapshots.content(&known.hash)?
        && survival::is_same(Some(&WholeFile { mode: known.mode, bytes }), Some(&stashed))
    {
        return Ok(known);
    }
    let file =
        HashedFile { mode: stashed.mode, hash: hash_of(&stashed.bytes), size: stashed.bytes.len() as u64 };
    scan.contents.insert(file.hash, stashed.bytes);
    Ok(file)
}
