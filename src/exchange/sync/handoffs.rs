//! Hand-offs on a remote. Each has a ref of its own beside the log's, so that no code is ever in the log.

use std::collections::BTreeMap;

use serde::Serialize;

use super::SyncRequest;
use super::finding::PATTERNS;
use super::log::{RemoteLog, SUGGESTION};
use super::remote::{BRANCHES, REF, Refs, Remote};
use super::screening::Secrets;
use super::state::{PUSHED_TO, SyncState};
use crate::git::GitCommit;
use crate::model::caller::Caller;
use crate::model::work::WorkPath;
use crate::model::work::limits::LeftOut;
use crate::model::{Kind, Result, TaskId, text};
use crate::store::Store;
use crate::work::WorkSite;
use crate::work::handoff::{CarriedWords, Handoff, local_ref};
use crate::work::packing::Packing;
use crate::work::survey::Survey;

/// With a task's number, the ref of its hand-off.
fn prefix_beside(log_ref: &str) -> String {
    if log_ref == REF { "refs/crumbfs/work/".to_owned() } else { format!("{log_ref}-work-") }
}

pub(super) struct RemoteHandoffs<'a> {
    pub site: &'a WorkSite<'a>,
    pub remote: &'a Remote<'a>,
    pub log: &'a RemoteLog<'a>,
    pub refs: &'a Refs,
}

impl RemoteHandoffs<'_> {
    /// Each task's ref, and its commit. Those from before the log moved to a branch count too.
    fn listed(&self) -> BTreeMap<TaskId, (&String, &String)> {
        let mut listed = BTreeMap::new();
        for prefix in [prefix_beside(REF), prefix_beside(&self.log.git_ref)] {
            for (name, commit) in self.refs {
                listed.extend(
                    name.strip_prefix(&prefix)
                        .and_then(TaskId::from_canonical)
                        .map(|task| (task, (name, commit))),
                );
            }
        }
        listed
    }

    fn local_copies(&self) -> Result<BTreeMap<TaskId, String>> {
        let refs = self.site.objects().refs(&[&local_ref(&self.remote.key(), "*")])?.into_iter();
        Ok(refs
            .filter_map(|(name, commit)| Some((TaskId::from_canonical(name.rsplit('/').next()?)?, commit)))
            .collect())
    }

    /// Returns the tasks that have a new one.
    pub fn fetch(&self) -> Result<Vec<TaskId>> {
        let mut new = self.listed();
        if new.is_empty() {
            return Ok(Vec::new());
        }
        let copies = self.local_copies()?;
        new.retain(|task, (_, commit)| copies.get(task) != Some(commit));
        let refspec = |(task, (name, _)): (&TaskId, &(&String, &String))| {
            format!("+{name}:{}", local_ref(&self.remote.key(), task))
        };
        let refspecs = Vec::from_iter(new.iter().map(refspec));
        if !refspecs.is_empty() {
            self.remote.fetch(
                self.log.address,
                &[],
                &Vec::from_iter(refspecs.iter().map(String::as_str)),
                &[],
            )?;
        }
        Ok(new.into_keys().collect())
    }

    /// This clone keeps its copy of one whose work has not landed. Returns a line for each that leaves the remote.
    pub fn delete_closed(&self, is_closed: impl Fn(TaskId) -> Result<bool>) -> Result<Vec<String>> {
        let listed = self.listed();
        let mut lines = Vec::new();
        for (task, commit) in self.local_copies()? {
            if !is_closed(task)? {
                continue;
            }
            // A branch of such a name may be somebody's own.
            let Some(handoff) = Handoff::read(&self.site.objects(), &commit)? else { continue };
            let unlanded = Survey::new(self.site).unlanded(&handoff)?;
            if let Some((name, _)) = listed.get(&task) {
                self.remote.push(
                    &["--quiet", &format!("--force-with-lease={name}:{commit}")],
                    &format!(":{name}"),
                )?;
                let mut line = format!("Task {task} is closed, so its hand-off was deleted from the remote.");
                if !unlanded.is_empty() {
                    line += &format!(
                        " Its work in {} is not in this clone's files or branches, so this clone keeps it for `crumbfs recover {task}`.",
                        WorkPath::list(&unlanded)
                    );
                }
                lines.push(line);
            }
            if unlanded.is_empty() {
                self.remote.git(&["update-ref", "-d", &local_ref(&self.remote.key(), task)], &[])?;
            }
        }
        Ok(lines)
    }
}

/// It follows a sync, which has found the log and fetched the task's last hand-off.
pub struct Sending<'a> {
    pub store: &'a Store,
    pub actor: &'a Caller,
    pub remote: &'a Remote<'a>,
    pub task: TaskId,
    pub request: SyncRequest<'a>,
    pub words: &'a [CarriedWords],
    pub force: bool,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct Sent {
    pub tree: String,
    #[serde(rename = "ref")]
    pub git_ref: String,
    /// Each as its short id and its subject, the latest first.
    pub commits: Vec<String>,
    pub files: Vec<WorkPath>,
    pub left_out: Vec<LeftOut>,
    /// The files of which the task's last hand-off had work that this one has not.
    pub dropped: Vec<WorkPath>,
}

impl Sending<'_> {
    pub fn send(&self, site: &WorkSite) -> Result<Sent> {
        let state = self.store.read(self.actor, |reader| {
            SyncState::load(reader, format!("{PUSHED_TO}{}", self.remote.key()))
        })?;
        let log_ref = state
            .branch
            .or(state.found_branch)
            .map_or(REF.to_owned(), |branch| format!("{BRANCHES}{branch}"));
        let git_ref = format!("{}{}", prefix_beside(&log_ref), self.task);
        let address = self.remote.push_url.as_deref().unwrap_or(self.remote.name);
        let refs = self.remote.list(address, &PATTERNS)?;
        let objects = site.objects();

        let last = match refs.get(&git_ref) {
            Some(commit) => self.last_handoff(site, &git_ref, commit)?,
            None => None,
        };
        let continues_it = match &last {
            Some(last) => self.goes_on_from(site, last)?,
            None => false,
        };
        let dropped = match &last {
            Some(last) => Survey::new(site).missing_of(last)?,
            None => Vec::new(),
        };
        let replaces = last.as_ref().map(|last| last.commit.as_str());
        let at = self.store.clock().now();
        let parcel =
            Packing { host: &self.actor.host, at, replaces, continues_it, words: self.words }.pack(site)?;

        self.fetch_new_tips(site, address, &refs)?;
        let unsent = objects.unsent(&parcel.commit, &Vec::from_iter(refs.values().map(String::as_str)))?;
        let commits = Vec::from_iter(unsent.iter().filter(|commit| commit.id != parcel.commit));
        self.check_remote_has_project(&commits)?;
        let find_secrets = || Secrets::in_code(self.store, self.actor, &objects, &unsent);
        if !self.request.allowed.is_empty() {
            let found = find_secrets()?;
            self.store.write(self.actor, |tx| found.pass(tx, self.request.allowed))?;
        }
        find_secrets()?.check_none_in_code()?;

        if !self.dry_run {
            self.push(site, address, &git_ref, &parcel.commit)?;
        }
        let commits = commits.into_iter().map(GitCommit::line).collect();
        Ok(Sent {
            tree: site.tree(),
            git_ref,
            commits,
            files: parcel.files,
            left_out: parcel.left_out,
            dropped,
        })
    }

    /// Only what the remote lists shows which commits it has, since a tracking ref may be stale. So a branch that has
    /// moved there is fetched, into no ref.
    fn fetch_new_tips(&self, site: &WorkSite, address: &str, refs: &Refs) -> Result<()> {
        const MAX_BRANCHES: usize = 100;
        let objects = site.objects();
        let here = objects.sizes(&Vec::from_iter(refs.values().map(String::as_str)))?;
        let tracking = format!("refs/remotes/{}/", self.remote.name);
        let tracked = objects.refs(&[&tracking])?;
        let is_tracked = |branch: &str| {
            tracked.is_empty() || tracked.iter().any(|(name, _)| name.strip_prefix(&tracking) == Some(branch))
        };
        let moved = refs.iter().filter(|(_, tip)| !here.contains_key(*tip)).map(|(name, _)| name.as_str());
        let moved = Vec::from_iter(
            moved.filter(|name| name.strip_prefix(BRANCHES).is_some_and(is_tracked)).take(MAX_BRANCHES),
        );
        if moved.is_empty() { Ok(()) } else { self.remote.fetch(address, &[], &moved, &[]) }
    }

    /// `None` only in a dry run, which has fetched nothing.
    fn last_handoff(&self, site: &WorkSite, git_ref: &str, commit: &str) -> Result<Option<Handoff>> {
        match Handoff::read(&site.objects(), commit)? {
            None if !self.dry_run => Err(Kind::Exists.because(
                format!("nothing was sent, because the remote's {git_ref} is no hand-off that this release can read"),
                "run this again; if it stays so, upgrade crumbfs, or rename that ref",
            )),
            read => Ok(read),
        }
    }

    /// A new hand-off hides the last, so it must not do that to work which nobody has taken up.
    fn goes_on_from(&self, site: &WorkSite, last: &Handoff) -> Result<bool> {
        let is_own = last.label.host == self.actor.host && last.label.tree == site.tree();
        let never_here = if is_own { Vec::new() } else { Survey::new(site).never_taken_up(last)? };
        if never_here.is_empty() || self.force {
            return Ok(never_here.is_empty());
        }
        let task = self.task;
        Err(Kind::Exists.because(
            format!(
                "nothing was sent, because {} handed off work of task {task} that is not here: {}",
                text::as_name(&last.label.host),
                WorkPath::list(&never_here)
            ),
            format!("run `crumbfs recover {task}` first, or add --force to replace it"),
        ))
    }

    /// A remote may be meant for the tasks alone.
    fn check_remote_has_project(&self, commits: &[&GitCommit]) -> Result<()> {
        let is_whole_history = commits.iter().any(|commit| commit.parents.is_empty());
        if !is_whole_history
            || self.request.is_named
            || self.remote.line(&["remote"], &[])?.lines().count() <= 1
        {
            return Ok(());
        }
        let name = text::shell_word(self.remote.name);
        Err(Kind::Forbidden.because(
            format!("no code was sent, because the remote {name} does not have this project, and would get its whole history"),
            format!("if its readers may see that, add `--remote {name}`"),
        ))
    }

    fn push(&self, site: &WorkSite, address: &str, git_ref: &str, commit: &str) -> Result<()> {
        let pushed = self.remote.push_code(&site.repository.top, &format!("{commit}:{git_ref}"));
        pushed.map_err(|error| error.at(format_args!("task {} was not handed off", self.task)))?;
        if !self.remote.list(address, &[git_ref])?.contains_key(git_ref) {
            let cause = format!("the remote hides {git_ref}, so no other machine could fetch it");
            return Err(Kind::Unavailable.because(cause, format!("{SUGGESTION}, and then this again")));
        }
        self.remote.git(&["update-ref", &local_ref(&self.remote.key(), self.task), commit], &[]).map(drop)
    }
}
