//! An entry of the `errors` view.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use super::time::Time;
use super::{Error, TaskId, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Refused,
    Abandoned,
    Conflict,
    /// The change was made, but part of it may not be what the writer meant.
    Warning,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// 0 until it is recorded.
    pub id: i64,
    pub at: Time,
    pub task: Option<TaskId>,
    pub path: String,
    pub outcome: Outcome,
    pub cause: String,
    pub fix: String,
    pub has_draft: bool,
    /// The bytes that were not saved. This is empty in a problem that was read from the store, which keeps
    /// them.
    #[serde(skip)]
    pub draft: Vec<u8>,
    /// A session that has yet to hear of it.
    #[serde(skip)]
    pub session: Option<String>,
}

/// How the cause begins for a file that was found on the disk under the mount point.
pub const UNMOUNTED: &str = "nothing was mounted when this was written";

impl Problem {
    pub fn new(outcome: Outcome, path: String, task: Option<TaskId>, error: &Error, at: Time) -> Self {
        let [path, cause, fix] =
            [&path, &error.cause, &error.fix].map(|part| text::one_line(part).into_owned());
        Self {
            id: 0,
            at,
            task,
            path,
            outcome,
            cause,
            fix,
            has_draft: false,
            draft: Vec::new(),
            session: None,
        }
    }

    /// Where its draft can be read.
    pub fn draft_path(&self) -> Option<String> {
        (self.has_draft && self.id > 0).then(|| format!(".history/{}/{}", self.path, self.draft_name()))
    }

    pub fn draft_name(&self) -> String {
        format!("{}-{}", self.outcome.name(), self.id)
    }

    pub fn keeping(self, draft: Vec<u8>) -> Self {
        Self { has_draft: !draft.is_empty(), draft, ..self }
    }
}
