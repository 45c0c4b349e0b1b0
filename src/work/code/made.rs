//! Which commits were made for a task. A reflog shows when and where each was made, and the store shows who was
//! working there. Where two tasks were, only the call that made a commit can tell.

use std::collections::HashSet;
use std::path::Path;

use crate::git::{Inspection, Objects, ReflogEntry, Repository};
use crate::model::Result;
use crate::model::code::{Code, CodeClues, Stint, TaskCommit};

/// One work tree's reflog.
struct Reflog {
    tree: String,
    entries: Vec<ReflogEntry>,
}

pub(super) fn add_commits(
    repository: &Repository,
    git: Inspection,
    clues: &CodeClues,
    code: &mut Code,
) -> Result<()> {
    for neighbour in &clues.neighbours {
        let made = neighbour.commits.iter().filter(|commit| !commit.is_only_named);
        code.foreign.extend(made.map(|commit| (neighbour.task, commit.clone())));
    }
    for reflog in reflogs(repository, git, clues)? {
        reflog.add_commits(clues, code);
    }
    if clues.call.is_none() {
        for named in Objects::of(repository, git).commits_naming(clues.task, clues.created)? {
            if !code.commits.iter().any(|known| known.is_twin_of(&named)) {
                code.commits.push(named);
            }
        }
    }
    // A reflog also has the steps that led to a stored commit.
    for commit in &mut code.commits {
        if let Some(stored) =
            clues.commits.iter().find(|stored| stored.id == commit.id && !stored.is_only_named)
        {
            commit.clone_from(stored);
        }
    }
    let mut seen = HashSet::new();
    code.commits.retain(|commit| seen.insert(commit.id.clone()));
    code.replaced.retain(|old| !seen.contains(&old.id));
    code.commits.sort_by_key(|commit| commit.authored);
    Ok(())
}

fn reflogs(repository: &Repository, git: Inspection, clues: &CodeClues) -> Result<Vec<Reflog>> {
    let Some(began) = clues.stints.first().map(|stint| stint.start.at) else { return Ok(Vec::new()) };
    let mut trees = Vec::from_iter(clues.stints.iter().map(|stint| stint.tree.clone()));
    if clues.call.is_some() {
        trees.extend(repository.work_trees().iter().map(|top| top.to_string_lossy().into_owned()));
    }
    trees.sort();
    trees.dedup();
    let since = clues.call.as_ref().map_or(began, |call| call.began);
    let mut reflogs = Vec::new();
    for tree in trees {
        let branch = clues
            .stints
            .iter()
            .rev()
            .filter(|stint| stint.tree == tree)
            .find_map(|stint| stint.branch.as_ref());
        let entries = match (repository.sibling(Path::new(&tree)), branch) {
            (Some(there), _) if there.may_have_moved_since(since) => {
                Objects::of(&there, git).reflog("HEAD", began)?
            }
            // A worktree's own reflog goes with it.
            (None, Some(branch)) => {
                Objects::of(repository, git).reflog(&format!("refs/heads/{branch}"), began)?
            }
            _ => continue,
        };
        reflogs.push(Reflog { tree, entries });
    }
    Ok(reflogs)
}

impl Reflog {
    fn add_commits(&self, clues: &CodeClues, code: &mut Code) {
        let marks = Vec::from_iter(self.entries.iter().map(|entry| (entry.second, entry.commit.id.as_str())));
        let own = Vec::from_iter(clues.stints.iter().map(|stint| (stint, stint.covers(&marks))));
        let mut others = Vec::new();
        for neighbour in &clues.neighbours {
            let here = neighbour.stints.iter().filter(|stint| stint.tree == self.tree);
            others.extend(here.map(|stint| (neighbour.task, stint, stint.covers(&marks))));
        }
        for (place, entry) in self.entries.iter().enumerate() {
            let own = own.iter().rfind(|(_, range)| range.contains(&place)).map(|(stint, _)| *stint);
            // A task that only waits is no rival of one that is in progress.
            let is_rival = |other: &Stint| other.is_active || own.is_some_and(|own| !own.is_active);
            let rival = others.iter().find(|(_, other, range)| range.contains(&place) && is_rival(other));
            let is_made_for_it = own.is_some_and(|own| self.is_made_in(own, entry, clues, rival.is_some()));
            if belongs(entry, code, is_made_for_it) {
                let amended = self.entries[..place].last().filter(|_| entry.movement.is_amend());
                add(code, &entry.commit, amended.map(|before| &before.commit));
            } else if let Some((task, other, _)) = rival
                && other.is_active
                && entry.movement.is_own_work()
                && own.is_none_or(|own| !own.is_active)
            {
                code.foreign.push((*task, entry.commit.clone()));
            }
        }
    }

    fn is_made_in(&self, own: &Stint, entry: &ReflogEntry, clues: &CodeClues, has_rival: bool) -> bool {
        let call = clues.call.as_ref().filter(|call| entry.second >= call.began.0 / 1000);
        let is_in_command =
            call.is_some_and(|call| !entry.subject.is_empty() && call.command.contains(&entry.subject));
        let is_in_its_tree = own.tree == self.tree || call.is_some() && clues.top == Path::new(&self.tree);
        is_in_command || is_in_its_tree && !has_rival
    }
}

/// A rebase also replays the commits of others, so of those only the task's own count.
fn belongs(entry: &ReflogEntry, code: &Code, is_made_for_it: bool) -> bool {
    let mut known = code.commits.iter();
    if entry.movement.is_rewording() && is_made_for_it {
        return known.any(|known| known.authored == entry.commit.authored);
    }
    if entry.movement.is_replay() {
        return known.any(|known| known.is_twin_of(&entry.commit));
    }
    let is_foreign = code.foreign.iter().any(|(_, other)| other.id == entry.commit.id);
    entry.movement.is_own_work() && is_made_for_it && !is_foreign
}

/// It takes the place of the commit that it was made from.
fn add(code: &mut Code, new: &TaskCommit, amended: Option<&TaskCommit>) {
    let is_replaced =
        |old: &TaskCommit| old.is_twin_of(new) || amended.is_some_and(|amended| amended.id == old.id);
    let place = code.commits.iter().position(is_replaced).unwrap_or(code.commits.len());
    code.replaced.extend(code.commits.extract_if(.., |old| is_replaced(old)));
    code.commits.insert(place, new.clone());
}
