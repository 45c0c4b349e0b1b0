//! Which branch has a task's commits, and whether the target has their changes.

use std::path::Path;

use crate::git::{Objects, Repository, hash};
use crate::model::Result;
use crate::model::code::{Code, CodeClues, TaskCommit};

/// Sets the target, the branch and the tip. The last commit also gets what it needs to be recognised after a squash.
pub(super) fn add_tip(
    repository: &Repository,
    objects: &Objects,
    clues: &CodeClues,
    code: &mut Code,
) -> Result<()> {
    code.target = clues.target.clone().or_else(|| repository.main_branch());
    let last = last_made(code).cloned();
    match branch_of(repository, objects, clues, last.as_ref())? {
        Some((branch, head)) => {
            code.tip =
                Some(if clues.source.is_some() { head } else { end_of_work(objects, &head, clues, code)? });
            code.branch = Some(branch);
        }
        None => {
            code.branch = last.as_ref().and_then(|last| last.branch.clone());
            code.tip = last.map(|last| last.id);
        }
    }
    let base = base_of(objects, code)?;
    for commit in
        code.commits.iter_mut().filter(|commit| !commit.is_only_named && !clues.commits.contains(commit))
    {
        commit.branch.clone_from(&code.branch);
        if let Some(base) = base.as_ref().filter(|_| code.tip.as_ref() == Some(&commit.id)) {
            commit.patch = objects.patch_id(base, &commit.id)?;
        }
    }
    Ok(())
}

pub(super) fn last_made(code: &Code) -> Option<&TaskCommit> {
    code.commits.iter().rfind(|commit| !commit.is_only_named)
}

/// Its name and its last commit. It must have the task's last commit, since a worker may have switched away.
fn branch_of(
    repository: &Repository,
    objects: &Objects,
    clues: &CodeClues,
    last: Option<&TaskCommit>,
) -> Result<Option<(String, String)>> {
    if let Some(source) = &clues.source {
        return Ok(objects.resolve(source)?.map(|head| (source.clone(), head)));
    }
    let Some(last) = last else {
        let Some(branch) = clues.branches.first() else { return Ok(None) };
        return Ok(head_of(objects, branch)?.map(|head| (branch.clone(), head)));
    };
    let tree = clues.tree.as_ref().and_then(|tree| repository.sibling(Path::new(tree)));
    let mut names = Vec::from_iter(last.branch.iter().chain(&clues.branches).cloned());
    names.extend(tree.and_then(|tree| tree.checkout().branch));
    if objects.has(&last.id)? {
        let holders =
            objects.refs(&["--sort=committerdate", "--count=1", "--contains", &last.id, "refs/heads"])?;
        names.extend(holders.iter().map(|(name, _)| name.trim_start_matches("refs/heads/").to_owned()));
    }
    let since = format!("--max-age={}", last.authored.max(0));
    for name in names {
        let Some(head) = head_of(objects, &name)? else { continue };
        if head == last.id
            || objects.task_commits(&[&since, &head])?.iter().any(|commit| commit.is_twin_of(last))
        {
            return Ok(Some((name, head)));
        }
    }
    Ok(None)
}

/// Work that was done in another clone is on a remote's branch.
fn head_of(objects: &Objects, branch: &str) -> Result<Option<String>> {
    let places = [format!("refs/heads/{branch}"), format!("refs/remotes/*/{branch}")];
    let mut found = objects.refs(&["--", &places[0], &places[1]])?.into_iter();
    Ok(found.find(|(name, _)| name.ends_with(&format!("/{branch}"))).and_then(|(_, head)| hash(&head)))
}

/// An agent may have gone on to another task on the same branch. Those commits are no part of this one's work.
fn end_of_work(objects: &Objects, head: &str, clues: &CodeClues, code: &Code) -> Result<String> {
    let is_own = |commit: &TaskCommit| {
        code.commits.iter().any(|own| own.is_twin_of(commit) && !own.is_only_named)
            || clues.is_closed && clues.last_revision.as_ref() == Some(&commit.id)
    };
    let is_foreign = |commit: &TaskCommit| code.foreign.iter().any(|(_, other)| other.is_twin_of(commit));
    if code.foreign.is_empty() && !clues.is_closed {
        return Ok(head.to_owned());
    }
    let history = objects.task_commits(&["--first-parent", "--max-count=200", head])?;
    let since_own = &history[..history.iter().position(is_own).unwrap_or(history.len())];
    // Once a task is closed, its branch may get any other work.
    let first_foreign = match clues.is_closed && since_own.len() < history.len() {
        true => since_own.len().checked_sub(1),
        false if since_own.len() < history.len() => since_own.iter().rposition(is_foreign),
        false => since_own.iter().take_while(|commit| is_foreign(commit)).count().checked_sub(1),
    };
    let end = first_foreign.and_then(|place| history.get(place + 1));
    Ok(end.map_or(head, |commit| &commit.id).to_owned())
}

pub(super) fn head_of_target(objects: &Objects, code: &Code) -> Result<Option<String>> {
    match &code.target {
        Some(target) => Ok(objects.resolve(&format!("refs/heads/{target}"))?),
        None => Ok(None),
    }
}

/// Where the work left the target. `None` if the target has its tip.
pub(super) fn base_of(objects: &Objects, code: &Code) -> Result<Option<String>> {
    let Some(tip) = code.tip.as_ref().filter(|_| code.branch != code.target) else { return Ok(None) };
    let Some(target) = head_of_target(objects, code)? else { return Ok(None) };
    Ok(objects.merge_base(tip, &[&target])?.filter(|base| base != tip))
}

/// A pull request reaches the target's upstream first.
pub(super) fn found_on(objects: &Objects, code: &Code) -> Result<Option<String>> {
    let (Some(target), Some(tip)) = (&code.target, &code.tip) else { return Ok(None) };
    for name in [format!("refs/heads/{target}"), format!("{target}@{{upstream}}")] {
        if let Some(head) = objects.resolve(&name)?
            && (head == *tip || objects.has_changes(&head, tip, last_made(code))?)
        {
            return Ok(Some(head));
        }
    }
    Ok(None)
}

pub(super) fn conflicts(objects: &Objects, code: &Code) -> Result<Option<Vec<String>>> {
    let Some(tip) = code.tip.as_ref().filter(|_| code.is_off_target()) else { return Ok(None) };
    let Some(target) = head_of_target(objects, code)? else { return Ok(None) };
    Ok(objects.try_merge(&target, tip)?.map(|merge| merge.conflicts))
}
