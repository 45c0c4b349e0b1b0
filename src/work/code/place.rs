//! Which branch has a task's commits, and whether the target has their changes.

use std::collections::HashSet;
use std::path::Path;

use crate::git::{Objects, Repository, hash};
use crate::model::Result;
use crate::model::code::{Code, CodeClues, TargetHead, TaskCommit};

/// A branch or a detached `HEAD` that may have the work.
struct LineOfWork {
    branch: Option<String>,
    head: String,
    /// Back to the task's first commit.
    history: Vec<TaskCommit>,
}

impl LineOfWork {
    fn has(&self, commit: &TaskCommit) -> bool {
        self.history.iter().any(|other| other.is_twin_of(commit))
    }
}

/// Sets the target, the branch and the tip.
pub(super) fn add_tip(
    repository: &Repository,
    objects: &Objects,
    clues: &CodeClues,
    code: &mut Code,
) -> Result<()> {
    code.target = clues.target.clone().or_else(|| repository.main_branch());
    if let Some(source) = &clues.source {
        code.tip = objects.resolve(source)?;
        code.branch = Some(source.clone());
        return Ok(());
    }
    let lines = lines_of(repository, objects, clues, code)?;
    let made = Vec::from_iter(code.made().cloned());
    // A worker may have switched away, so it is the one that has the latest of its commits.
    let chosen = made.iter().rev().find_map(|commit| lines.iter().find(|line| line.has(commit)));
    let strays = Vec::from_iter(made.iter().filter(|commit| chosen.is_none_or(|line| !line.has(commit))));
    let (landed, unlanded) = strays.split_at(count_landed(objects, code, &strays)?);
    let is_its_branch = |line: &&LineOfWork| {
        line.branch.as_ref() == made.last().and_then(|last| last.branch.as_ref()).or(clues.branches.first())
    };
    // If all of its commits were thrown away, it is still the branch that they were made on.
    let emptied = lines.iter().find(is_its_branch).filter(|_| landed.is_empty());
    match (chosen.or(emptied), made.last()) {
        (Some(line), _) => {
            sort_out(unlanded, &lines, code);
            code.tip = Some(end_of_work(objects, &line.head, clues, code)?);
            code.branch.clone_from(&line.branch);
        }
        (None, Some(last)) => {
            code.tip = Some(last.id.clone());
            code.branch.clone_from(&last.branch);
            code.is_on_no_branch = true;
        }
        (None, None) => {}
    }
    label_new_commits(objects, clues, chosen, code)
}

/// Each gets its branch, and the last what it needs to be recognised after a squash.
fn label_new_commits(
    objects: &Objects,
    clues: &CodeClues,
    chosen: Option<&LineOfWork>,
    code: &mut Code,
) -> Result<()> {
    let base = base_of(objects, code)?;
    for commit in
        code.commits.iter_mut().filter(|commit| !commit.is_only_named && !clues.commits.contains(commit))
    {
        let is_on_it = chosen.is_some_and(|line| line.has(commit));
        commit.branch = code.branch.clone().filter(|_| is_on_it);
        if let Some(base) = base.as_ref().filter(|_| code.tip.as_ref() == Some(&commit.id)) {
            commit.patch = objects.patch_id(base, &commit.id)?;
        }
    }
    Ok(())
}

/// How many of these commits, from the first, the target has got, as by a squash.
fn count_landed(objects: &Objects, code: &Code, commits: &[&TaskCommit]) -> Result<usize> {
    const MAX_TRIED: usize = 5;
    for (place, commit) in commits.iter().enumerate().rev().take(MAX_TRIED) {
        if target_with(objects, code, &commit.id, Some(commit))?.is_some() {
            return Ok(place + 1);
        }
    }
    Ok(0)
}

/// For commits that neither the task's branch nor the target has. One that is on no branch was thrown away.
fn sort_out(strays: &[&TaskCommit], lines: &[LineOfWork], code: &mut Code) {
    for &stray in strays {
        match lines.iter().find(|line| line.has(stray)) {
            Some(line) => {
                code.on_other_branches.push(TaskCommit { branch: line.branch.clone(), ..stray.clone() })
            }
            None => code.replaced.extend(code.commits.extract_if(.., |commit| commit == stray)),
        }
    }
}

pub(super) fn last_made(code: &Code) -> Option<&TaskCommit> {
    code.made().next_back()
}

/// The likeliest first.
fn lines_of(
    repository: &Repository,
    objects: &Objects,
    clues: &CodeClues,
    code: &Code,
) -> Result<Vec<LineOfWork>> {
    const MAX_SOUGHT: usize = 10;
    let made = Vec::from_iter(code.made());
    let since = format!("--max-age={}", made.first().map_or(0, |first| first.authored.max(0)));
    let line_at = |branch: Option<String>, head: String| -> Result<LineOfWork> {
        let history = if made.is_empty() { Vec::new() } else { objects.task_commits(&[&since, &head])? };
        Ok(LineOfWork { branch, head, history })
    };
    let tree = clues.tree.as_ref().and_then(|tree| repository.sibling(Path::new(tree)));
    let checkout = tree.map(|tree| tree.checkout()).unwrap_or_default();
    let mut names = Vec::from_iter(made.iter().rev().filter_map(|commit| commit.branch.clone()));
    names.extend(clues.branches.iter().cloned().chain(checkout.branch.clone()));
    let mut tried = HashSet::new();
    let mut lines = Vec::new();
    for name in names.into_iter().filter(|name| tried.insert(name.clone())) {
        if let Some(head) = head_of(objects, &name)? {
            lines.push(line_at(Some(name), head)?);
        }
    }
    for commit in made.iter().rev().take(MAX_SOUGHT) {
        if lines.iter().any(|line| line.has(commit)) || !objects.has(&commit.id)? {
            continue;
        }
        for (name, head) in
            objects.refs(&["--sort=committerdate", "--count=1", "--contains", &commit.id, "refs/heads"])?
        {
            lines.push(line_at(Some(name.trim_start_matches("refs/heads/").to_owned()), head)?);
        }
    }
    if let Some(head) = checkout.revision.filter(|_| checkout.branch.is_none()) {
        lines.push(line_at(None, head)?);
    }
    Ok(lines)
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
        code.has_made(commit) || clues.is_closed && clues.last_revision.as_ref() == Some(&commit.id)
    };
    let is_foreign = |commit: &TaskCommit| code.foreign.iter().any(|(_, other)| other.is_twin_of(commit));
    if code.foreign.is_empty() && !clues.is_closed {
        return Ok(head.to_owned());
    }
    let history = objects.task_commits(&["--first-parent", "--max-count=200", head])?;
    let first_foreign = match history.iter().position(is_own) {
        // Once a task is closed, its branch may get any other work. A merge may be what lets this work land.
        Some(own) if clues.is_closed => {
            let merges = objects.task_commits(&["--first-parent", "--merges", "--max-count=200", head])?;
            history[..own].iter().rposition(|commit| !merges.contains(commit))
        }
        Some(own) => history[..own].iter().rposition(is_foreign),
        None => history.iter().take_while(|commit| is_foreign(commit)).count().checked_sub(1),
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

pub(super) fn found_on(objects: &Objects, code: &Code) -> Result<Option<TargetHead>> {
    match &code.tip {
        Some(tip) => target_with(objects, code, tip, last_made(code)),
        None => Ok(None),
    }
}

/// A pull request reaches the target's upstream first.
fn target_with(
    objects: &Objects,
    code: &Code,
    tip: &str,
    stored: Option<&TaskCommit>,
) -> Result<Option<TargetHead>> {
    let Some(target) = &code.target else { return Ok(None) };
    let upstream = format!("{target}@{{upstream}}");
    for (name, reference) in [(target, &format!("refs/heads/{target}")), (&upstream, &upstream)] {
        if let Some(head) = objects.resolve(reference)?
            && (head == tip || objects.has_changes(&head, tip, stored)?)
        {
            return Ok(Some(TargetHead { name: name.clone(), commit: head }));
        }
    }
    Ok(None)
}

pub(super) fn conflicts(objects: &Objects, code: &Code) -> Result<Option<Vec<String>>> {
    let Some(tip) = code.tip.as_ref().filter(|_| code.is_off_target()) else { return Ok(None) };
    let Some(target) = head_of_target(objects, code)? else { return Ok(None) };
    Ok(objects.try_merge(&target, tip)?.map(|merge| merge.conflicts))
}

/// An amend keeps a commit's time and subject just as a rebase does, so only their changes tell the two apart.
pub(super) fn amended(objects: &Objects, clues: &CodeClues, code: &Code) -> Result<Vec<TaskCommit>> {
    let (Some(reviewed), Some(tip)) = (&clues.reviewed_revision, &code.tip) else { return Ok(Vec::new()) };
    if reviewed == tip || code.found_on.is_some() || !objects.has(reviewed)? {
        return Ok(Vec::new());
    }
    let change_of = |commit: &TaskCommit| objects.patch_id(&format!("{}^", commit.id), &commit.id);
    let before = objects.task_commits(&["--no-merges", reviewed, "--not", tip])?;
    let mut amended = Vec::new();
    for new in objects.task_commits(&["--no-merges", tip, "--not", reviewed])? {
        let Some(old) = before.iter().find(|old| old.is_twin_of(&new)) else { continue };
        if change_of(old)? != change_of(&new)? {
            amended.push(new);
        }
    }
    Ok(amended)
}
