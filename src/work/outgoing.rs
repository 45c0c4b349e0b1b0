//! What has yet to leave this machine, and what a push would publish.

use super::WorkSite;
use super::disk::Disk;
use super::handoff::Handoff;
use super::scan::Scan;
use crate::git::{GitCommit, Objects};
use crate::model::Result;
use crate::model::work::{WholeFile, limits, survival};

/// Whether a work tree has uncommitted files or unpushed commits, other than what it has sent or recovered.
pub fn has_unsent_work(site: &WorkSite, last: Option<&Handoff>) -> Result<bool> {
    let objects = site.objects();
    let state = Scan::of(site)?.state;
    let sent = last.map(|last| last.commit.as_str());
    let unpushed = [&["HEAD", "--not", "--remotes"], sent.as_slice()].concat();
    if !objects.commits(&unpushed, 1)?.is_empty() {
        return Ok(true);
    }
    let Some(last) = last else { return Ok(!state.files.is_empty()) };
    let disk = Disk(&site.repository.top);
    for path in state.files.keys().filter(|path| disk.changed_by(path) > Some(last.at)) {
        let mut sent = None;
        if let Some(file) = objects.file_at(&last.commit, path)? {
            let read = objects.read(&[&file.id], limits::FILE_BYTES)?.remove(&file.id);
            sent = read.map(|object| WholeFile { mode: file.mode, bytes: object.bytes });
        }
        let may_be_sent = sent.is_some() || !limits::is_named_like_secret(path);
        if may_be_sent && !survival::is_same(sent.as_ref(), disk.read(path).ok().flatten().as_ref()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A text that a push would publish: a version of a file, or a commit's message.
pub struct OutgoingText<'t> {
    /// The file's path, or the commit's short id.
    pub place: String,
    pub bytes: &'t [u8],
    /// The version of the file before it.
    pub before: &'t [u8],
}

/// Shows `visit` all that these commits add.
pub fn each_outgoing_text(
    objects: &Objects,
    commits: &[GitCommit],
    visit: &mut dyn FnMut(OutgoingText) -> Result<()>,
) -> Result<()> {
    /// Hosts refuse a larger file.
    const LARGEST_BYTES: u64 = 100_000_000;
    const AT_ONCE: usize = 20;
    for commits in commits.chunks(AT_ONCE) {
        let mut changes = objects.changes_of(&Vec::from_iter(commits))?;
        for changes in changes.values_mut() {
            changes.retain(|change| change.after.as_ref().is_some_and(|after| after.mode.has_bytes()));
        }
        let files = changes.values().flatten().flat_map(|change| change.before.iter().chain(&change.after));
        let ids = files.map(|file| file.id.as_str()).chain(commits.iter().map(|commit| commit.id.as_str()));
        let read = objects.read(&Vec::from_iter(ids), LARGEST_BYTES)?;
        let bytes_of =
            |id: Option<&String>| id.and_then(|id| read.get(id)).map_or(&[][..], |object| &object.bytes);
        for commit in commits {
            let place = commit.id.get(..7).unwrap_or_default().to_owned();
            visit(OutgoingText { place, bytes: bytes_of(Some(&commit.id)), before: &[] })?;
            for change in changes.get(&commit.id).into_iter().flatten() {
                let bytes = bytes_of(change.after.as_ref().map(|file| &file.id));
                let before = bytes_of(change.before.as_ref().map(|file| &file.id));
                visit(OutgoingText { place: change.path.to_string(), bytes, before })?;
            }
        }
    }
    Ok(())
}
