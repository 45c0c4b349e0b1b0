//! One heading or item of a plan.

use super::purpose::Purpose;
use super::stage::PlanStage;
use crate::model::proof::criteria::TICKS;
use crate::model::task::state::Status;

#[derive(Clone, Debug, Default)]
pub struct OutlineNode {
    pub line: usize,
    /// Those on which the plan lists it again.
    pub other_lines: Vec<usize>,
    /// As written, with its id and markers.
    pub text: String,
    /// The mark in its box. A heading or a plain bullet has no box.
    pub mark: Option<String>,
    pub is_heading: bool,
    /// Whether it has a task's number in place of a box.
    pub is_numbered: bool,
    /// The number that it has in place of a bullet.
    pub list_number: Option<String>,
    pub stage: Option<PlanStage>,
    /// What a line such as `Status: complete` says of it.
    pub status: Option<Status>,
    /// What the heading above it says, if that is a status such as "Done".
    pub section: Option<Status>,
    /// What a heading says of itself, or what the line above an item's list says of that.
    pub purpose: Purpose,
    /// Its index, which is lower than this node's.
    pub parent: Option<usize>,
    pub body: String,
    /// The numbers of the lines in its body.
    pub prose: Vec<usize>,
    pub criteria: String,
    /// Whether a list of its boxes has plain bullets too, which may be work.
    pub has_loose_bullets: bool,
}

impl OutlineNode {
    pub fn is_ticked(&self) -> bool {
        self.mark.as_deref().is_some_and(|mark| TICKS.contains(&mark) || mark == "v")
    }

    /// A heading that only holds other things.
    pub fn is_group(&self) -> bool {
        self.is_heading && self.mark.is_none() && !self.is_numbered
    }
}
