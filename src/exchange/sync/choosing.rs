//! Which remote and which branch a sync may use.

use std::path::Path;

use super::hints;
use super::log::{SUBJECT, SUGGESTION};
use super::remote::{self, BRANCHES, Remote};
use super::state::{PUSHED_TO, SyncState};
use crate::git;
use crate::model::{Kind, Result, text};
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

/// The remotes to sync with when nobody names one: those that this store has pushed to. If it never has, that is the
/// usual one, unless it has pulled only from others.
pub fn usual_remotes(reader: &Reader, top: &Path) -> Result<Vec<String>> {
    let names = String::from_utf8_lossy(&git::run(top, &[], &["remote"], &[])?).into_owned();
    let states = SyncState::all(reader)?;
    let state =
        |name: &str| states.iter().find(|state| state.name == format!("{PUSHED_TO}{}", remote::key(name)));
    let is_new = |name: &&str| {
        !states.iter().any(|state| state.has_pushed) && (states.is_empty() || state(name).is_some())
    };
    let usual = names.lines().filter(|name| state(name).is_some_and(|state| state.has_pushed));
    let usual = usual.chain(hints::default_remote(&names).filter(is_new));
    Some(Vec::from_iter(usual.map(str::to_owned))).filter(|usual| !usual.is_empty()).ok_or_else(|| {
        Kind::NotFound.because(
            "there is no named git remote that this store has pushed to",
            "add one with `git remote add NAME URL`, and push a change with `crumbfs sync NAME`",
        )
    })
}
