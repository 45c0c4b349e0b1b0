//! `run --dry-run`.

use std::fmt;

use serde::Serialize;

use super::events::numbers;
use super::options::RunPlan;
use crate::commands::Runner;
use crate::commands::run::queue::{Prospect, RunQueue};
use crate::model::{Result, TaskId, text};

#[derive(Serialize)]
pub struct RunPreview {
    target: String,
    lands: bool,
    jobs: usize,
    /// In the order in which they are tried.
    commands: Vec<String>,
    tasks: Vec<PreviewedTask>,
    /// The ready tasks that it would not start. Each is a sentence.
    waiting: Vec<String>,
    untested: Vec<TaskId>,
}

#[derive(Serialize)]
struct PreviewedTask {
    id: TaskId,
    title: String,
}

impl RunPreview {
    pub fn load(runner: &Runner, plan: &RunPlan, queue: &mut RunQueue) -> Result<Self> {
        let mut tasks = Vec::new();
        let mut waiting = Vec::new();
        for prospect in queue.survey(runner, plan.max_tasks, |_| true)? {
            match prospect {
                Prospect::Take(task) => tasks.push(PreviewedTask { id: task.id, title: task.title }),
                Prospect::Refer(id, question) => {
                    waiting.push(format!("#{id} would go to the inbox: {question}"))
                }
                Prospect::Wait(why) => waiting.push(why),
            }
        }
        Ok(Self {
            target: plan.target.clone(),
            lands: plan.lands,
            jobs: plan.jobs,
            commands: plan.agents.iter().map(|agent| agent.line()).collect(),
            tasks,
            waiting,
            untested: queue.untested(runner)?,
        })
    }
}

impl fmt::Display for RunPreview {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.tasks.is_empty() {
            writeln!(f, "No task could be started now.")?;
        } else {
            writeln!(f, "It would start these, {} at a time, and then those that become ready:", self.jobs)?;
        }
        self.tasks
            .iter()
            .try_for_each(|task| writeln!(f, "  #{} {}", task.id, text::one_line(&task.title)))?;
        self.waiting.iter().try_for_each(|line| writeln!(f, "{}", text::one_line(line)))?;
        writeln!(
            f,
            "Each gets a worktree from {}, and the first of these that is not limited:",
            text::one_line(&self.target)
        )?;
        self.commands.iter().try_for_each(|command| writeln!(f, "  {}", text::one_line(command)))?;
        writeln!(
            f,
            "Work that passes its test is then {}.",
            if self.lands { "landed" } else { "left for review" }
        )?;
        if self.untested.is_empty() {
            Ok(())
        } else {
            writeln!(f, "These have no test: {}", numbers(&self.untested))
        }
    }
}
