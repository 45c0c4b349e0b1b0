//! Telling a clone what it has yet to pull or push.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::finding;
use super::remote::parse_refs;
use super::state::SyncState;
use crate::git::Inspection;
use crate::model::{Result, text};
use crate::store::{Reader, Tx};

/// The start hook waits for it.
const TIME_LIMIT: Duration = Duration::from_secs(3);
const META_NAME: &str = "remote tracker";

/// What a remote, by its name, said when it was asked for the project's tasks.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemoteTracker {
    Found(String),
    NoAnswer(String),
}

impl RemoteTracker {
    /// Asks `origin`, or else the first remote. `None` if there is no remote, or it has no tasks.
    pub fn ask(top: &Path) -> Option<Self> {
        let git = Inspection::lasting(TIME_LIMIT);
        let names = git.ask(top, &["remote"]).ok()?;
        let name = names.lines().find(|name| *name == "origin").or(names.lines().next())?.to_owned();
        let subjects = git
            .ask(top, &[&finding::LIST_SUBJECTS[..], &["refs/remotes", "refs/heads"]].concat())
            .unwrap_or_default();
        let Ok(listing) =
            git.ask_remote(top, &[&["ls-remote", "--", &name], &finding::PATTERNS[..]].concat())
        else {
            return Some(Self::NoAnswer(name));
        };
        let refs = parse_refs(&listing);
        let (logs, unknown) = finding::sort_branches(&refs, &name, &subjects);
        let is_there = refs.keys().any(|git_ref| git_ref.starts_with("refs/crumbfs/"))
            || !logs.is_empty()
            || unknown.into_iter().any(finding::is_named_like_log);
        is_there.then_some(Self::Found(name))
    }

    pub fn save(&self, tx: &mut Tx) -> Result<()> {
        tx.set_meta(META_NAME, &serde_json::json!(self).to_string())
    }
}

fn pull_from(remote: &str) -> String {
    format!("`crumbfs pull {}`", text::shell_word(remote))
}

impl fmt::Display for RemoteTracker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Found(name) => write!(
                f,
                "This project's tasks are on the remote {name}, and not yet in this clone. Run {} before you make \
                any task, and then `crumbfs resume`.",
                pull_from(name)
            ),
            Self::NoAnswer(name) => write!(
                f,
                "The remote {name} did not answer, so crumbfs cannot tell whether it has this project's tasks. If it \
                may, run {} before you make any.",
                pull_from(name)
            ),
        }
    }
}

/// The state of each remote that the store has synced with, by its key.
type States = Vec<(String, SyncState)>;

/// The states, and what a remote said of its tasks if that is still of use.
fn load(reader: &Reader) -> Result<(States, Option<RemoteTracker>)> {
    let (head, mut states, mut answer) = (reader.head()?, Vec::new(), None);
    for (name, json) in reader.metas("remote%")? {
        match name.strip_prefix("remote:") {
            Some(key) => states
                .extend(serde_json::from_str::<SyncState>(&json).ok().map(|state| (key.to_owned(), state))),
            None => answer = serde_json::from_str::<RemoteTracker>(&json).ok(),
        }
    }
    // With no answer, the hint is of use only until the first task is made.
    let answer =
        answer.filter(|answer| states.is_empty() && (head == 0 || matches!(answer, RemoteTracker::Found(_))));
    Ok((states, answer))
}

/// What a remote said of its tasks, if this store has yet to pull them.
pub fn unpulled(reader: &Reader) -> Result<Option<RemoteTracker>> {
    Ok(load(reader)?.1)
}

/// A line for each remote that has tasks which this store never pulled, or that lacks changes of this store.
pub fn hints(reader: &Reader) -> Result<Vec<String>> {
    let (head, (states, answer)) = (reader.head()?, load(reader)?);
    let unpushed = |(key, state): &(String, SyncState)| {
        let count =
            usize::try_from(state.gaps(head).iter().map(|gap| (gap.end - gap.start).max(0)).sum::<i64>())
                .ok()?;
        // Only `origin` is sure to be a name, and not what is left of a URL.
        let how = match key.as_str() {
            "origin" if states.len() == 1 => "`crumbfs push`",
            "origin" => "`crumbfs push origin`",
            _ => "`crumbfs push REMOTE`",
        };
        (count > 0).then(|| {
            format!(
                "Not yet pushed to {key}: {} of tasks. Run {how} before a hand-off.",
                text::count(count, "change")
            )
        })
    };
    Ok(answer.iter().map(ToString::to_string).chain(states.iter().filter_map(unpushed).take(2)).collect())
}
