//! A run's flags, and what is settled before it starts.

use std::path::Path;

use clap::Args;

use crate::commands::Runner;
use crate::commands::run::queue::RunQueue;
use crate::commands::run::{Yard, checks};
use crate::commands::task::filter::FilterArguments;
use crate::hosts::Host;
use crate::hosts::agent_command::AgentCommand;
use crate::hosts::setup::HOOK_MARK;
use crate::model::time::Span;
use crate::model::{Kind, Result};

#[derive(Args)]
pub struct RunArguments {
    /// claude, codex, gemini or opencode, and any flags for it. Of several, the first that is not limited takes each task
    #[arg(
        long = "agent",
        value_name = "HOST",
        required_unless_present = "command",
        conflicts_with = "command"
    )]
    hosts: Vec<String>,
    /// How many agents work at once
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: u32,
    /// Land each task that passes its test, and ask for no review
    #[arg(long)]
    land: bool,
    /// The target [default: the branch that the main work tree has checked out]
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
    /// Go on waiting for new tasks and for answers
    #[arg(long)]
    watch: bool,
    /// Run this for each new item in the inbox, with its JSON on standard input
    #[arg(long, value_name = "COMMAND")]
    pub notify: Option<String>,
    /// Also take a task whose unfinished work is on another machine
    #[arg(long)]
    adopt: bool,
    /// Show what it would start, and start nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Give a task up after this many failures
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..), help_heading = "Bounds")]
    attempts: u32,
    /// Stop an agent that is silent for this long, outside a call
    #[arg(long, value_name = "TIME", default_value = "10m", help_heading = "Bounds")]
    stall: String,
    /// Stop an agent or a test that runs for this long
    #[arg(long, value_name = "TIME", default_value = "2h", help_heading = "Bounds")]
    timeout: String,
    /// Take no more than this many tasks
    #[arg(long, value_name = "N", help_heading = "Bounds")]
    max_tasks: Option<usize>,
    /// Stop once the hosts have reported this many tokens
    #[arg(long, value_name = "N", conflicts_with = "command", help_heading = "Bounds")]
    max_tokens: Option<u64>,
    /// Any other agent. It gets its prompt on standard input, and ends with status 75 at a usage limit
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten, next_help_heading = "Which tasks")]
    filter: FilterArguments,
}

pub struct RunPlan {
    pub agents: Vec<AgentCommand>,
    pub target: String,
    pub yard: Yard,
    pub jobs: usize,
    pub lands: bool,
    pub watches: bool,
    pub max_failures: u32,
    pub stall: Span,
    pub timeout: Span,
    pub max_tasks: usize,
    pub max_tokens: u64,
}

impl RunArguments {
    /// `here` is the user's directory. `has_user_hooks` says whether a host has our hooks in every project.
    pub fn plan(
        self,
        runner: &Runner,
        yard: Yard,
        here: &Path,
        has_user_hooks: impl Fn(Host) -> bool,
    ) -> Result<(RunPlan, RunQueue)> {
        let agents: Vec<AgentCommand> = match self.command.split_first() {
            Some((program, arguments)) => vec![AgentCommand::of_program(program, arguments, here)],
            None => self.hosts.iter().map(|written| AgentCommand::of_host(written)).collect::<Result<_>>()?,
        };
        let target = checks::check_project(runner, &yard, self.onto)?;
        for agent in &agents {
            agent.check_installed()?;
            let (Some(host), Some(headless)) = (agent.host(), agent.headless()) else { continue };
            let has_hooks = || {
                has_user_hooks(host)
                    || checks::is_on_target(&yard, &target, host.hook_file(), HOOK_MARK.trim_end())
            };
            if headless.needs_hooks && !has_hooks() {
                let cause = format!(
                    "{} shows a usage limit only to crumbfs's hooks, and {target} lacks them",
                    agent.name
                );
                return Err(Kind::Invalid.because(cause, headless.hooks_advice));
            }
        }
        let queue = RunQueue::new(self.filter, target.clone(), yard.clone(), self.adopt);
        let plan = RunPlan {
            agents,
            target,
            yard,
            jobs: self.jobs as usize,
            lands: self.land,
            watches: self.watch,
            max_failures: self.attempts,
            stall: bound("--stall", &self.stall)?,
            timeout: bound("--timeout", &self.timeout)?,
            max_tasks: self.max_tasks.unwrap_or(usize::MAX),
            max_tokens: self.max_tokens.unwrap_or(u64::MAX),
        };
        Ok((plan, queue))
    }
}

fn bound(flag: &str, written: &str) -> Result<Span> {
    match Span::parse(written).map_err(|error| error.at(flag))? {
        Span(0) => Err(Kind::Invalid
            .because(format!("{flag} of zero would stop every agent at once"), "give 1s or more")),
        span => Ok(span),
    }
}
