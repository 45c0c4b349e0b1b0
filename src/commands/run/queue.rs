//! Choosing the tasks that a run can take: those that are ready, and whose needs are on the target.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Yard;
use crate::commands::code::examine;
use crate::commands::task::filter::FilterArguments;
use crate::commands::{Runner, WriteKind};
use crate::git::{Inspection, Objects};
use crate::model::code::Depth;
use crate::model::graph::{Graph, TaskSource};
use crate::model::run::RunRecord;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::{Result, TaskId, text};
use crate::ops::code::clues;
use crate::ops::graph::queue;
use crate::ops::proof::Evidence;
use crate::ops::run::referring;
use crate::store::Reader;
use crate::view::claim::inbox::Inbox;

pub struct RunQueue {
    filter: FilterArguments,
    target: String,
    yard: Yard,
    /// Whether to take a task whose unfinished work is on another machine.
    adopts: bool,
    /// Each need with a target that has its code.
    arrived: HashSet<(TaskId, String)>,
    /// The same for one that lacks it, with that target's commit when it was asked.
    missing: HashMap<(TaskId, String), Option<String>>,
}

pub struct Candidate {
    pub id: TaskId,
    pub title: String,
}

/// What a run would do with one ready task.
pub enum Prospect {
    Take(Candidate),
    /// It goes to the inbox with this question.
    Refer(TaskId, String),
    /// Why it must wait, as a line.
    Wait(String),
}

impl RunQueue {
    pub fn new(filter: FilterArguments, target: String, yard: Yard, adopts: bool) -> Self {
        Self { filter, target, yard, adopts, arrived: HashSet::new(), missing: HashMap::new() }
    }

    /// The ready tasks that are wanted, best first, up to the last of `count` that can be taken.
    pub fn survey(
        &mut self,
        runner: &Runner,
        count: usize,
        is_wanted: impl Fn(TaskId) -> bool,
    ) -> Result<Vec<Prospect>> {
        let mut prospects = Vec::new();
        let mut seen = HashSet::new();
        let mut takeable = 0;
        let mut limit = 16;
        loop {
            let ready = runner.read(|reader| queue::ready(reader, &self.filter.parse(reader)?, limit))?;
            for queued in
                ready.iter().filter(|queued| is_wanted(queued.task.id) && seen.insert(queued.task.id))
            {
                if takeable == count {
                    return Ok(prospects);
                }
                let prospect = self.prospect_of(runner, &queued.task)?;
                takeable += usize::from(matches!(prospect, Prospect::Take(_)));
                prospects.push(prospect);
            }
            if ready.len() < limit {
                return Ok(prospects);
            }
            limit *= 8;
        }
    }

    fn prospect_of(&mut self, runner: &Runner, task: &TaskIndexRow) -> Result<Prospect> {
        let id = task.id;
        if let Some(question) = runner.read(|reader| referring::question_about(reader, id))? {
            return Ok(Prospect::Refer(id, question));
        }
        let record = runner.read(|reader| reader.run_record(id))?;
        if let Some(record) =
            record.as_ref().filter(|record| self.is_elsewhere(runner, record) && !self.adopts)
        {
            return Ok(Prospect::Wait(format!(
                "#{id} has unfinished work in {} on {}. Start a run there, or give --adopt to go on without that work.",
                text::as_place(&record.tree),
                text::as_name(&record.host)
            )));
        }
        let target = self.yard.target_of(record.as_ref(), &self.target)?;
        for need in runner.read(|reader| finished_needs(reader, task))? {
            if !self.is_on_target(runner, &need, &target)? {
                let need = need.id;
                let target = text::shell_word(&target);
                return Ok(Prospect::Wait(format!(
                    "#{id} needs #{need}, whose code is not on {target}. `crumbfs land {need} --onto {target}` puts it there."
                )));
            }
        }
        Ok(Prospect::Take(Candidate { id, title: task.title.clone().unwrap_or_default() }))
    }

    /// A container's name changes, so a worktree that is here counts whatever the machine is called.
    fn is_elsewhere(&self, runner: &Runner, record: &RunRecord) -> bool {
        let is_this_machine =
            record.host == runner.caller().host || std::path::Path::new(&record.tree).exists();
        let is_here = is_this_machine && self.yard.has(&record.tree);
        !is_here && !record.is_empty
    }

    fn is_on_target(&mut self, runner: &Runner, need: &TaskIndexRow, target: &str) -> Result<bool> {
        let key = (need.id, target.to_owned());
        if self.arrived.contains(&key) {
            return Ok(true);
        }
        let git = Inspection::unhurried();
        let objects = Objects::of(&self.yard.repository()?, git);
        let head = objects.resolve(&format!("refs/heads/{target}"))?;
        if self.missing.get(&key) == Some(&head) {
            return Ok(false);
        }
        let landing = runner.read(|reader| reader.proof(need))?.and_then(|proof| proof.landed);
        let mut is_there = match (&landing, &head) {
            (Some(landing), Some(head)) => {
                objects.merge_base(&landing.commit, &[head])?.as_ref() == Some(&landing.commit)
            }
            _ => false,
        };
        if !is_there {
            let mut clues = runner.read(|reader| clues::of(reader, need, Depth::Place))?;
            clues.target = Some(target.to_owned());
            let code = examine(runner, &clues, git)?;
            // The target's upstream is not what a worktree is made from.
            is_there =
                code.made().next().is_none() || code.found_on.is_some_and(|found| found.name == target);
        }
        if is_there {
            self.arrived.insert(key);
        } else {
            self.missing.insert(key, head);
        }
        Ok(is_there)
    }

    /// The outstanding tasks that match the filter, and would have no test.
    pub fn untested(&self, runner: &Runner) -> Result<Vec<TaskId>> {
        runner.read(|reader| {
            let filter = self.filter.parse(reader)?;
            let mut matches = filter.test(reader);
            let mut untested = Vec::new();
            for task in reader.outstanding_tasks()?.tasks() {
                let is_work = !task.is_epic() && reader.children(task.id)?.is_empty();
                if is_work && matches(task)? && Evidence::of(reader, task.id)?.command.is_none() {
                    untested.push(task.id);
                }
            }
            Ok(untested)
        })
    }
}

pub fn has_outstanding(runner: &Runner, ids: &BTreeSet<TaskId>) -> Result<bool> {
    runner.read(|reader| Ok(!reader.outstanding(&Vec::from_iter(ids.iter().copied()))?.is_empty()))
}

/// What holds up the tasks that are not ready, for the person who has started a run. Each is a sentence.
pub fn holdups(runner: &Runner) -> Result<Vec<String>> {
    runner.read(|reader| {
        let waiting = Inbox::load(reader)?.0.len();
        let mut lines = Vec::from_iter(queue::causes(reader)?.into_iter().filter_map(|cause| cause.for_lead));
        if waiting > 0 {
            lines.push(format!("`crumbfs inbox` has {} for you.", text::count(waiting, "item")));
        }
        Ok(lines)
    })
}

/// Puts a task in the inbox. Returns the question, unless someone has been quicker.
pub fn refer(runner: &Runner, id: TaskId) -> Result<Option<String>> {
    runner.transact(WriteKind::Durable, |tx| referring::refer(tx, id))
}

/// The done tasks that it or an ancestor needs, and all below those.
fn finished_needs(reader: &Reader, task: &TaskIndexRow) -> Result<Vec<TaskIndexRow>> {
    let graph = Graph::new(reader);
    let mut due = task.needs.clone();
    for place in std::iter::successors(graph.place(task.parent)?, |place| graph.above(*place)) {
        due.extend(graph.needs_handed_down(place)?);
    }
    let mut seen = BTreeSet::new();
    let mut finished = Vec::new();
    while let Some(id) = due.pop() {
        if seen.insert(id) {
            due.extend(reader.children(id)?);
            finished.extend(reader.task(id)?.filter(|need| need.state.status == Status::Done));
        }
    }
    Ok(finished)
}
