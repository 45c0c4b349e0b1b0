//! What `done-needs` can ask of a task, and what a task had to show when it was closed.

pub mod criteria;
pub mod pipes;
pub mod verify;

use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use self::criteria::Count;
use self::verify::Run;
use super::code::outcome::{Landing, LeftBehind};
use super::{Kind, Result, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Requirement {
    Criteria,
    Verify,
    Review,
    Landed,
}

impl Requirement {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// `criteria,verify`, or `off`.
    pub fn parse_list(written: &str) -> Result<Vec<Self>> {
        let is_known = |word: &String| {
            ["", "off", "none"].contains(&word.as_str()) || Self::iter().any(|known| known.name() == word)
        };
        match words(written).find(|word| !is_known(word)) {
            None => Ok(Self::known_in(written)),
            Some(word) => Err(Kind::Invalid.because(
                format!("{} is not a value of done-needs", text::quote(&word)),
                "write any of criteria, verify, review and landed, with commas between; or off",
            )),
        }
    }

    /// A later release may have stored words that this one does not know.
    pub fn known_in(list: &str) -> Vec<Self> {
        Self::iter().filter(|known| words(list).any(|word| word == known.name())).collect()
    }

    /// The opposite of [`parse_list`](Self::parse_list).
    pub fn setting(requirements: &[Self]) -> String {
        if requirements.is_empty() { "off".to_owned() } else { Self::list(requirements, ",") }
    }

    pub fn list(requirements: &[Self], separator: &str) -> String {
        text::join(requirements.iter().map(|requirement| requirement.name()), separator)
    }
}

fn words(list: &str) -> impl Iterator<Item = String> {
    list.split(|c: char| c.is_whitespace() || c == ',').map(text::normalize)
}

/// How a task's `verify` command stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    NotRun,
    /// It passed, on other files than are there now.
    Outdated,
    /// It passed, in a work tree that is gone or is on another machine.
    Uncompared,
    /// It failed, and then the command was taken out of the task.
    Removed,
}

impl Verdict {
    /// Without comparing any files. `None` if there is nothing to verify.
    pub fn of(command: Option<&str>, last: Option<&Run>) -> Option<Self> {
        let Some(command) = command else {
            return last.filter(|run| run.exit_code != 0).map(|_| Self::Removed);
        };
        Some(match last.filter(|run| run.command == verify::digest(command)) {
            None => Self::NotRun,
            Some(run) if run.exit_code != 0 => Self::Failed,
            Some(run) if run.files.is_none() => Self::Outdated,
            Some(_) => Self::Passed,
        })
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::NotRun => "has not been run",
            Self::Outdated => "passed on code that has changed since",
            Self::Uncompared => "passed, but it is not known whether on this code",
            Self::Removed => "failed, and was then removed from the task",
        }
    }
}

/// It is stored inside a done task's state, under [`Proof::KEY`], unless it is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    pub criteria: Option<Count>,
    pub verify: Option<Verdict>,
    pub approved_by: Option<String>,
    pub not_met: Vec<Requirement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landed: Option<Landing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_behind: Option<LeftBehind>,
}

impl Proof {
    pub const KEY: &str = "proof";

    pub fn awaits_landing(&self) -> bool {
        self.approved_by.is_some() && self.left_behind.is_some()
    }
}
