//! Finding a remote's logs. Machines may have pushed to the ref, to branches, or to another URL of the remote.

use std::collections::HashMap;

use super::log::{RemoteLog, SUBJECT};
use super::remote::{BRANCHES, REF, Refs, Remote};
use super::state::SyncState;
use crate::model::{Kind, Result, text};

pub(super) const PATTERNS: [&str; 2] = ["refs/crumbfs/*", "refs/heads/*"];
/// Prints each local ref with the subject of its git commit.
pub(super) const LIST_SUBJECTS: [&str; 2] = ["for-each-ref", "--format=%(refname)\t%(subject)"];
const PROBES: &str = "refs/crumbfs/probes/";
const MAX_PROBES: usize = 200;

pub(super) struct Logs<'a> {
    /// The one to push to.
    pub target: RemoteLog<'a>,
    /// Those that have pushes which the target lacks.
    pub others: Vec<RemoteLog<'a>>,
    /// The remote's branches, and crumbfs's own refs.
    pub refs: Refs,
}

/// Whether each local ref is a log.
fn parse_subjects(subjects: &str) -> HashMap<&str, bool> {
    subjects
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(name, subject)| (name, subject == SUBJECT))
        .collect()
}

/// The remote's branches that are logs, and those of which this clone has no copy to tell by.
pub(super) fn sort_branches<'r>(
    refs: &'r Refs,
    remote: &str,
    subjects: &str,
) -> (Vec<&'r str>, Vec<&'r str>) {
    let (mut logs, mut unknown, local) = (Vec::new(), Vec::new(), parse_subjects(subjects));
    for branch in refs.keys().filter_map(|name| name.strip_prefix(BRANCHES)) {
        let copies = [&format!("refs/remotes/{remote}/"), BRANCHES];
        match copies.iter().find_map(|prefix| local.get(format!("{prefix}{branch}").as_str())) {
            Some(is_log) => logs.extend(is_log.then_some(branch)),
            None => unknown.push(branch),
        }
    }
    (logs, unknown)
}

pub(super) fn is_named_like_log(branch: &str) -> bool {
    branch.to_lowercase().contains("crumbfs")
}

impl<'a> Logs<'a> {
    /// `is_new_branch` means that `state.branch` has just been chosen.
    pub fn fetch(remote: &'a Remote, state: &SyncState, is_new_branch: bool) -> Result<Self> {
        let list = |address: &'a str| remote.list(address, &PATTERNS).map(|refs| (address, refs));
        // A clone that may only read can have a push URL that does not work.
        let ((address, refs), fetch_side) = match remote.push_url.as_deref().and_then(|url| list(url).ok()) {
            Some(push_side) => (push_side, list(remote.name).ok()),
            None => (list(remote.name)?, None),
        };
        let found = log_refs(remote, address, &refs, state)?;
        let branch = state.branch.as_ref().or(state.found_branch.as_ref().filter(|_| found.is_empty()));
        let branch = branch.map(|branch| format!("{BRANCHES}{branch}"));
        let git_ref = branch.or_else(|| found.iter().find(|name| name.starts_with(BRANCHES)).cloned());
        let mut target = RemoteLog::new(remote, address, git_ref.unwrap_or_else(|| REF.to_owned()), "log");
        target.fetch(refs.get(&target.git_ref).cloned())?;
        if target.git_ref != REF && target.tip != state.tip && !target.is_ours()? {
            return Err(Kind::Exists.because(
                format!("the remote's {} has git commits that are not crumbfs's", target.git_ref),
                "name a new branch, as in `crumbfs sync --branch crumbfs-log`",
            ));
        }

        let mut places = Vec::from_iter(found.into_iter().map(|name| (address, &refs, name)));
        if let Some((address, refs)) = &fetch_side {
            places.extend(
                log_refs(remote, address, refs, state)?.into_iter().map(|name| (*address, refs, name)),
            );
        }
        let mut others = Vec::new();
        for (other_address, refs, git_ref) in places {
            let listed = refs.get(&git_ref).cloned();
            if target.tip.as_ref().zip(listed.as_ref()).is_some_and(|(tip, other)| tip == other) {
                continue;
            }
            let name = other_name(other_address == address, &git_ref);
            let mut other = RemoteLog::new(remote, other_address, git_ref, &name);
            other.fetch(listed)?;
            // A store whose log was deleted pushes its own afresh, since the old one may have had a secret.
            if target.tip.is_none() && (is_new_branch || state.tip.is_none()) {
                target.tip.clone_from(&other.tip);
            }
            if !target
                .tip
                .as_ref()
                .zip(other.tip.as_ref())
                .is_some_and(|(tip, other)| remote.descends(tip, other))
            {
                others.push(other);
            }
        }
        Ok(Self { target, others, refs })
    }
}

fn other_name(is_push_side: bool, git_ref: &str) -> String {
    format!("other-{:016x}", text::fingerprint(git_ref.bytes().chain([u8::from(is_push_side)])))
}

/// The listed refs that are logs.
fn log_refs(remote: &Remote, address: &str, refs: &Refs, state: &SyncState) -> Result<Vec<String>> {
    let subjects = remote.line(&[&LIST_SUBJECTS[..], &["refs/remotes", "refs/heads"]].concat(), &[])?;
    let (mut branches, mut unknown) = sort_branches(refs, remote.name, &subjects);
    let known = [&state.branch, &state.found_branch].map(Option::as_deref);
    branches.extend(unknown.extract_if(.., |branch| known.contains(&Some(branch))));
    // A clone of one branch has to look at the others, but only once.
    let is_last_resort =
        state.tip.is_none() && state.branch.is_none() && branches.is_empty() && !refs.contains_key(REF);
    unknown.sort_by_key(|branch| !is_named_like_log(branch));
    unknown.retain(|branch| is_last_resort || is_named_like_log(branch));
    unknown.truncate(MAX_PROBES);
    branches.extend(probe(remote, address, unknown)?);
    branches.sort_unstable();

    let mut logs = Vec::from_iter(branches.iter().map(|branch| format!("{BRANCHES}{branch}")));
    logs.extend(refs.contains_key(REF).then(|| REF.to_owned()));
    if logs.is_empty() {
        // `git push --mirror` deletes the log, and leaves the pusher's copy of it.
        logs.extend(
            refs.keys()
                .filter(|name| name.starts_with("refs/crumbfs/remotes/") && name.ends_with("/log"))
                .cloned(),
        );
    }
    Ok(logs)
}

/// Fetches these branches for a moment, and returns those that are logs.
fn probe<'r>(remote: &Remote, address: &str, mut branches: Vec<&'r str>) -> Result<Vec<&'r str>> {
    if branches.is_empty() {
        return Ok(branches);
    }
    let refspecs =
        Vec::from_iter(branches.iter().map(|branch| format!("+{BRANCHES}{branch}:{PROBES}{branch}")));
    let options: &[&str] = if remote.is_shallow() { &["--depth=1"] } else { &[] };
    let fetched = remote.fetch(address, options, &Vec::from_iter(refspecs.iter().map(String::as_str)), &[]);
    let subjects = remote.line(&[&LIST_SUBJECTS[..], &[PROBES]].concat(), &[])?;
    let probes = parse_subjects(&subjects);
    let deletions: String = probes.keys().map(|name| format!("delete {name}\n")).collect();
    remote.git(&["update-ref", "--stdin"], deletions.as_bytes())?;
    branches.retain(|branch| probes.get(format!("{PROBES}{branch}").as_str()) == Some(&true));
    fetched.map(|()| branches)
}
