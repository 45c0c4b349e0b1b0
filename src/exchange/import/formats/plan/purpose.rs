//! What a heading, or the line above a list, says that the list is for.

use super::pattern::{Pattern, is_match, pattern};
use crate::model::text;

static IN_ORDER: Pattern = pattern!(r"(?i)\b(?:in (?:this |the following )?order|sequentially)[^a-z]*$");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Work, in no stated order.
    #[default]
    Work,
    WorkInOrder,
    /// What must be there before the work begins.
    Prerequisites,
    /// What to do only if the work fails.
    Rollback,
    /// How to see a bug.
    Reproduction,
    OutOfScope,
}

impl Purpose {
    pub fn of(words: &str) -> Self {
        match text::normalize(words).as_str() {
            "prerequisite" | "prerequisites" | "prereqs" | "preconditions" | "beforeyoubegin"
            | "beforeyoustart" => Self::Prerequisites,
            "rollbacksteps" | "rollbackplan" | "rollbackprocedure" | "rollbackstrategy" => Self::Rollback,
            "stepstoreproduce" | "toreproduce" | "howtoreproduce" | "reproductionsteps" | "reprosteps" => {
                Self::Reproduction
            }
            "outofscope" | "notinscope" | "nongoals" => Self::OutOfScope,
            _ if is_match(&IN_ORDER, words) => Self::WorkInOrder,
            _ => Self::Work,
        }
    }

    pub fn is_work(self) -> bool {
        matches!(self, Self::Work | Self::WorkInOrder)
    }
}
