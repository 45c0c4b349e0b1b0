//! A hand-off is one git commit, whose files are a work tree's. Its parents are that work tree's commit and the
//! task's hand-off before it, so that pushing it never takes anything off a remote.

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::WorkSite;
use super::difference::{Difference, SavedWork, WithCommits};
use super::disk::Disk;
use super::gone::Sought;
use super::scan::Scan;
use super::survey::Survey;
use crate::git::{self, GitCommit, Objects, hash};
use crate::model::caller::Checkout;
use crate::model::time::Time;
use crate::model::work::limits::{self, LeftOut, Omission};
use crate::model::work::{WholeFile, WorkPath, survival};
use crate::model::{Error, Result, TaskId};
use crate::platform::files;

const SUBJECT: &str = "crumbfs handoff";
const FORMAT: u32 = 1;
const MAX_MESSAGE_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Handoff {
    pub commit: String,
    pub at: Time,
    pub label: HandoffLabel,
}

/// The JSON in its commit's message.
#[derive(Clone, Serialize, Deserialize)]
pub struct HandoffLabel {
    /// The format. A reader passes over one that it does not know.
    crumbfs: u32,
    /// The sender's machine and work tree.
    pub host: String,
    pub tree: String,
    branch: Option<String>,
    revision: Option<String>,
    /// The hand-off that this one goes on from.
    continues: Option<String>,
    /// In milliseconds, which a commit's own time does not have.
    at: i64,
}

/// The local ref that keeps a remote's hand-off of a task. `task` may be `*`.
pub fn local_ref(remote_key: &str, task: impl std::fmt::Display) -> String {
    format!("refs/crumbfs/remotes/{remote_key}/work/{task}")
}

impl Handoff {
    /// `None` if this commit is no hand-off.
    pub fn read(objects: &Objects, commit: &str) -> Result<Option<Self>> {
        let Some(object) = objects.read(&[commit], MAX_MESSAGE_BYTES)?.remove(commit) else {
            return Ok(None);
        };
        let whole = String::from_utf8_lossy(&object.bytes);
        let parse = || {
            let (_, message) = whole.split_once("\n\n")?;
            let mut label: HandoffLabel = serde_json::from_str(message.strip_prefix(SUBJECT)?).ok()?;
            // These came from another machine, so they are checked before git sees them.
            label.revision = label.revision.as_deref().and_then(hash);
            label.continues = label.continues.as_deref().and_then(hash);
            (label.crumbfs == FORMAT).then(|| Self { commit: commit.to_owned(), at: Time(label.at), label })
        };
        Ok(parse())
    }

    /// Each that this clone has sent or fetched, with its task.
    pub fn all(site: &WorkSite, task: Option<TaskId>) -> Result<Vec<(TaskId, Self)>> {
        let objects = site.objects();
        let pattern = task.map_or(local_ref("*", "*"), |task| local_ref("*", task));
        let mut all = Vec::new();
        for (name, commit) in objects.refs(&[&pattern])? {
            let task = name.rsplit('/').next().and_then(TaskId::from_canonical);
            all.extend(task.zip(Self::read(&objects, &commit)?));
        }
        Ok(all)
    }

    pub fn latest(site: &WorkSite, task: TaskId) -> Result<Option<Self>> {
        let all = Self::all(site, Some(task))?.into_iter().map(|(_, handoff)| handoff);
        Ok(all.max_by_key(|handoff| handoff.at))
    }

    pub fn checkout(&self) -> Checkout {
        Checkout { branch: self.label.branch.clone(), revision: self.label.revision.clone() }
    }

    /// The hand-offs that it goes on from, the latest first.
    pub fn earlier(&self, objects: &Objects) -> Result<Vec<Self>> {
        const MAX_EARLIER: usize = 10;
        let mut earlier: Vec<Self> = Vec::new();
        while earlier.len() < MAX_EARLIER
            && let Some(commit) = &earlier.last().unwrap_or(self).label.continues
            && let Some(handoff) = Self::read(objects, commit)?
        {
            earlier.push(handoff);
        }
        Ok(earlier)
    }

    /// Its files whose work is neither in this work tree nor on any branch.
    pub fn unlanded(&self, site: &WorkSite) -> Result<Vec<WorkPath>> {
        Survey::new(site).unlanded(&SavedWork::of_handoff(self.clone()))
    }

    /// Whether it has work, and this work tree has none of that.
    pub fn is_absent_from(&self, site: &WorkSite) -> Result<bool> {
        let saved = SavedWork::of_handoff(self.clone());
        let difference = Difference::new(site, &saved, WithCommits::NotCheckedOut)?;
        let paths = Vec::from_iter(difference.files.keys().cloned());
        let missing = Sought::from_disk(&difference, &paths, &Scan::of(site)?.state)?.paths();
        Ok(!paths.is_empty() && missing.len() == paths.len())
    }
}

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
    let changed_at =
        |path: &WorkPath| disk.path(path).symlink_metadata().ok().map(|file| files::changed_by(&file));
    for path in state.files.keys().filter(|path| changed_at(path) > Some(last.at)) {
        let sent = match objects.file_at(&last.commit, path)? {
            Some(file) => Some(WholeFile { mode: file.mode, bytes: objects.checked_out(path, &file)? }),
            None => None,
        };
        let may_be_sent = sent.is_some() || !limits::is_named_like_secret(path);
        if may_be_sent && !survival::is_same(sent.as_ref(), disk.read(path).ok().flatten().as_ref()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A hand-off that has been made, and not yet pushed.
pub struct Parcel {
    pub commit: String,
    /// The uncommitted files.
    pub files: Vec<WorkPath>,
    pub left_out: Vec<LeftOut>,
}

pub struct Packing<'p> {
    pub host: &'p str,
    pub at: Time,
    /// The remote's last hand-off of the task.
    pub replaces: Option<&'p str>,
    pub continues_it: bool,
}

impl Packing<'_> {
    /// It adds objects to git, and changes no ref, index or file.
    pub fn pack(&self, site: &WorkSite) -> Result<Parcel> {
        let top = &site.repository.top;
        let state = Scan::of(site)?.state;
        let mut left_out = state.left_out.clone();
        let filtered = git::filtered(top, site.git, state.files.keys())?;
        let mut changed = Vec::new();
        let mut deleted = Vec::new();
        for (path, version) in &state.files {
            let omission = if state.submodules.iter().any(|submodule| path.is_within(submodule)) {
                Omission::Repository
            } else if version.file.is_none() {
                deleted.push(path.clone());
                continue;
            } else if filtered.contains(path) {
                Omission::Filtered
            } else if version.base.is_none() && limits::is_named_like_secret(path) {
                Omission::NamedLikeSecret
            } else {
                changed.push(path.clone());
                continue;
            };
            left_out.push(LeftOut::new(path, omission));
        }

        let folder = TempDir::new().map_err(|error| Error::io("make a temporary folder", &error))?;
        let index = folder.path().join("index");
        let git = |arguments: &[&str], input: &[u8]| git::run_with_index(top, &index, arguments, input);
        git(&["read-tree", state.checkout.revision.as_deref().unwrap_or("--empty")], &[])?;
        git(&["update-index", "--force-remove", "-z", "--stdin"], &WorkPath::as_input(&deleted))?;
        git(
            &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
            &WorkPath::as_input(&changed),
        )?;
        let tree = String::from_utf8_lossy(&git(&["write-tree"], &[])?).trim().to_owned();

        let commit = self.commit(site, &tree, state.checkout)?;
        let mut files = [changed, deleted].concat();
        files.sort();
        Ok(Parcel { commit, files, left_out })
    }

    fn commit(&self, site: &WorkSite, tree: &str, Checkout { branch, revision }: Checkout) -> Result<String> {
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", tree];
        arguments
            .extend(revision.as_deref().into_iter().chain(self.replaces).flat_map(|parent| ["-p", parent]));
        let label = HandoffLabel {
            crumbfs: FORMAT,
            host: self.host.to_owned(),
            tree: site.tree(),
            branch,
            revision: revision.clone(),
            continues: self.replaces.filter(|_| self.continues_it).map(str::to_owned),
            at: self.at.0,
        };
        let message = format!("{SUBJECT}\n\n{}\n", serde_json::json!(label));
        let commit = git::run(&site.repository.top, &[], &arguments, message.as_bytes())?;
        Ok(String::from_utf8_lossy(&commit).trim().to_owned())
    }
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
