//! Which remote and which branch a sync may use.

use std::path::Path;

use super::log::{SUBJECT, SUGGESTION};
use super::remote::{self, BRANCHES, Remote};
use super::state::{PUSHED_TO, SyncState};
use crate::git;
use crate::model::{Error, Kind, Result, text};
use crate::store::Reader;

/// `None` for an empty name, which means no branch.
pub(super) fn checked_branch(remote: &Remote, branch: &str) -> Result<Option<String>> {
    let branch = branch.strip_prefix(BRANCHES).unwrap_or(branch);
    if branch.is_empty() {
        return Ok(None);
    }
    let git_ref = format!("{BRANCHES}{branch}");
    if branch == "HEAD" || remote.git(&["check-ref-format", &git_ref], &[]).is_err() {
        return Err(
            Kind::Invalid.because(format!("{} cannot be a branch's name", text::quote(branch)), SUGGESTION)
        );
    }
    if remote
        .line(&["for-each-ref", "--format=%(subject)", &git_ref], &[])?
        .lines()
        .any(|subject| subject != SUBJECT)
    {
        return Err(Kind::Exists
            .because(format!("your branch {branch} has git commits that are not crumbfs's"), SUGGESTION));
    }
    Ok(Some(branch.to_owned()))
}

pub(super) fn must_be_named(remote: &Remote, why: &str) -> Error {
    let name = text::shell_word(remote.name);
    Kind::Forbidden.because(
        format!("nothing was sent, because the remote {name} {why}"),
        format!("see `git remote -v`, and if its readers may see the tasks, run `crumbfs sync {name}`"),
    )
}

/// The remotes to sync with when nobody names one: those that this store has pushed to. If it never has, that is the
/// one that it has pulled from, or else the only one. Any other choice could publish the tasks to the wrong readers.
pub fn usual_remotes(reader: &Reader, top: &Path) -> Result<Vec<String>> {
    let listed = String::from_utf8_lossy(&git::run(top, &[], &["remote"], &[])?).into_owned();
    let mut names = Vec::from_iter(listed.lines().map(str::to_owned));
    if names.is_empty() {
        let fix = "add one with `git remote add NAME URL`, and run `crumbfs sync NAME`";
        return Err(Kind::NotFound.because("this repository has no remote", fix));
    }
    let mut used = SyncState::all(reader)?;
    let has_pushed = used.iter().any(|state| state.has_pushed);
    used.retain(|state| state.has_pushed || !has_pushed);
    if !used.is_empty() {
        names.retain(|name| {
            used.iter().any(|state| state.name == format!("{PUSHED_TO}{}", remote::key(name)))
        });
    }
    match names.len() {
        0 => Err(Kind::NotFound.because(
            "this store uses no named git remote: it synced with a URL, or with one that was renamed or removed",
            "name it, as in `crumbfs sync REMOTE`; `git remote -v` lists them",
        )),
        2.. if !has_pushed => Err(which_of("this repository has", &names)),
        _ => Ok(names),
    }
}

/// The same for a command that uses one remote.
pub fn usual_remote(reader: &Reader, top: &Path) -> Result<String> {
    match usual_remotes(reader, top)?.as_slice() {
        [only] => Ok(only.clone()),
        several => Err(which_of("this store has pushed to", several)),
    }
}

fn which_of(who_has: &str, names: &[String]) -> Error {
    Kind::Invalid.because(
        format!("{who_has} several remotes: {}", names.join(", ")),
        "name one, as in `crumbfs sync REMOTE`; whoever can read it will see the tasks",
    )
}
