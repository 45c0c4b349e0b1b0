//! Folding one cell's changes into its value, the same way on every replica.
//!
//! Changes are taken in the order of their commits' ids. Where one has seen all before it, as on a single
//! machine, this is plain replay. Where it has not:
//!
//! - of two saves the later wins;
//! - an append that a save or a delete never saw stays after it;
//! - a task's state that never saw the task close does not reopen it.

use std::collections::{BTreeSet, HashSet};

use super::change::{Cell, CommitId, Edit, Scope, Seq};
use super::record::STATE;
use super::state::State;
use super::time::Time;

/// One change of a cell, with its commit.
#[derive(Clone, Debug)]
pub struct Step {
    pub seq: Seq,
    pub id: CommitId,
    pub at: Time,
    pub edit: Edit,
    pub seen: Vec<CommitId>,
}

#[derive(Debug, Default)]
pub struct Folded<'a> {
    /// The save that stands, if any, then the appends that stand.
    parts: Vec<&'a Step>,
    /// The commits that no other has seen.
    pub heads: BTreeSet<CommitId>,
    /// Saves that lost to a change which they knew nothing of, each with the winner.
    pub overruled: Vec<(&'a Step, &'a Step)>,
}

impl<'a> Folded<'a> {
    pub fn value(&self) -> Option<Vec<u8>> {
        let parts: Vec<&[u8]> = self.parts.iter().filter_map(|step| step.edit.bytes()).collect();
        (!parts.is_empty()).then(|| parts.concat())
    }

    /// The changes that the value is made of.
    pub fn parts(&self) -> &[&'a Step] {
        &self.parts
    }
}

/// `steps` are sorted by id, and within a commit in the order made.
pub fn fold<'a>(cell: &Cell, steps: &'a [Step]) -> Folded<'a> {
    let is_state = matches!(cell.scope, Scope::Task(_)) && cell.name == STATE;
    let closes = |step: &Step| step.edit.bytes().is_some_and(|json| State::decode(json).status.is_closed());
    let mut folded = Folded::default();
    for (index, step) in steps.iter().enumerate() {
        folded.heads.retain(|head| *head != step.id && !step.seen.contains(head));
        let saw_everything = folded.heads.is_empty();
        folded.heads.insert(step.id);
        match step.edit {
            Edit::Erased => continue,
            Edit::Append(_) => folded.parts.push(step),
            Edit::Set(_) | Edit::Delete if saw_everything => folded.parts = vec![step],
            Edit::Set(_) | Edit::Delete => {
                let oldest = folded.parts.iter().map(|part| part.id).min().unwrap_or(step.id);
                let past = past_of(&steps[..=index], oldest);
                let unseen = folded.parts.iter().copied().filter(|part| !past.contains(&part.id));
                let (appends, saves): (Vec<&Step>, Vec<&Step>) =
                    unseen.partition(|part| matches!(part.edit, Edit::Append(_)));
                match saves.first().copied().filter(|rival| matches!(rival.edit, Edit::Set(_))) {
                    Some(rival) if is_state && closes(rival) && !closes(step) => {
                        folded.overruled.push((step, rival));
                        continue;
                    }
                    Some(rival) if rival.edit != step.edit => folded.overruled.push((rival, step)),
                    _ => {}
                }
                folded.parts = [vec![step], appends].concat();
            }
        }
    }
    folded
}

/// The commits that the last step had seen, its own included, back as far as `oldest`.
fn past_of(steps: &[Step], oldest: CommitId) -> HashSet<CommitId> {
    let mut past: HashSet<CommitId> = steps.last().map(|step| step.id).into_iter().collect();
    for step in steps.iter().rev().take_while(|step| step.id >= oldest) {
        if past.contains(&step.id) {
            past.extend(&step.seen);
        }
    }
    past
}

/// The value as it stood in this store before commit `seq`.
pub fn value_before(cell: &Cell, steps: &[Step], seq: Seq) -> Option<Vec<u8>> {
    let earlier: Vec<Step> = steps.iter().filter(|step| step.seq < seq).cloned().collect();
    fold(cell, &earlier).value()
}
