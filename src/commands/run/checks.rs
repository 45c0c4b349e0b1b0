//! What a run finds out before it starts anything.

use super::Yard;
use crate::commands::Runner;
use crate::git::{self, Inspection, Objects};
use crate::model::{Kind, Result, text};
use crate::ops::proof::verify;
use crate::ops::run::attempt;

/// Returns the target. It fails for whatever would make every task fail.
pub fn check_project(runner: &Runner, yard: &Yard, onto: Option<String>) -> Result<String> {
    runner.read(|reader| attempt::forbid(reader, "start another run"))?;
    let repository = yard.repository()?;
    let no_branch = || {
        Kind::Invalid
            .because("the main work tree has no branch checked out", "name the target with --onto BRANCH")
    };
    let target = onto.or_else(|| repository.main_branch()).ok_or_else(no_branch)?;
    if Objects::of(&repository, Inspection::unhurried()).resolve(&format!("refs/heads/{target}"))?.is_none() {
        return Err(Kind::NotFound.because(
            format!("there is no branch {} with a commit", text::quote(&target)),
            "commit first, or give --onto one of those that `git branch` lists",
        ));
    }
    if git::run_as_user(&repository.top, &[], &["var", "GIT_COMMITTER_IDENT"]).is_err() {
        let fix = "run `git config user.name NAME` and `git config user.email ADDRESS`";
        return Err(Kind::Invalid.because("git does not know who you are, so it could commit nothing", fix));
    }
    // Its commands run with no sandbox, so only a person's trust counts, whoever has started it.
    runner.in_session(None).read(|reader| {
        verify::trusted_preparation(reader)?;
        verify::check_projects_test(reader)
    })?;
    Ok(target)
}

/// Whether a new worktree would have this in one of its files.
pub fn is_on_target(yard: &Yard, target: &str, file: &str, words: &str) -> bool {
    let content =
        git::run(&yard.home, &[], &["cat-file", "blob", &format!("refs/heads/{target}:{file}")], &[]);
    content.is_ok_and(|content| text::decode(&content).contains(words))
}
