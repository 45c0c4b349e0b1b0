//! A hand-off is one git commit, whose files are a work tree's. Its parents are that work tree's commit and the
//! task's hand-off before it, so that pushing it never takes anything off a remote.

use serde::{Deserialize, Serialize};

use super::WorkSite;
use crate::git::{Objects, hash};
use crate::model::caller::Checkout;
use crate::model::time::Time;
use crate::model::trail::entry::Speech;
use crate::model::{Result, TaskId};

const SUBJECT: &str = "crumbfs handoff";
const FORMAT: u32 = 1;
const MAX_MESSAGE_BYTES: u64 = 64 << 10;
/// As JSON.
pub const WORDS_BYTES: usize = 48 << 10;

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
    /// What was said about the task, if the sender chose to send that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<CarriedWords>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CarriedWords {
    pub at: Time,
    pub kind: Speech,
    pub text: String,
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
}

impl HandoffLabel {
    pub(super) fn new(
        host: &str,
        tree: String,
        checkout: Checkout,
        continues: Option<&str>,
        at: Time,
    ) -> Self {
        let Checkout { branch, revision } = checkout;
        let continues = continues.map(str::to_owned);
        Self {
            crumbfs: FORMAT,
            host: host.to_owned(),
            tree,
            branch,
            revision,
            continues,
            at: at.0,
            words: Vec::new(),
        }
    }

    pub(super) fn as_message(&self) -> String {
        format!("{SUBJECT}\n\n{}\n", serde_json::json!(self))
    }
}
