//! Running the agent, and following what its host reports.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use super::log::AttemptLog;
use super::minder::Minder;
use super::program::{self, Onlooker, Stream};
use super::reporting::report;
use crate::commands::run::job::Job;
use crate::hosts::headless::{Headless, Sign};
use crate::hosts::{as_own_notice, input};
use crate::model::run::TASK_VARIABLE;
use crate::model::run::ending::{AgentExit, ProgramEnd};
use crate::model::session::event::UsageLimit;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, text};
use crate::platform::programs;
use crate::supervisor::protocol::{Order, WorkerReport};

/// `EX_TEMPFAIL`, by which any command can say that it has hit a usage limit.
const LIMITED: u8 = 75;
/// For a host that is about to end by itself.
const LAST_MOMENT: Duration = Duration::from_secs(3);
/// Output can come faster than anyone reads a live line.
const SHOW_EVERY: Duration = Duration::from_millis(250);

pub fn run(order: &Order, job: &Job, prompt: &str, minder: &Minder, log: &AttemptLog) -> Result<AgentExit> {
    let agent = &order.agent;
    let mut command = programs::named(agent.program());
    command.args(agent.words.iter().skip(1)).current_dir(job.folder()).env("PWD", job.folder());
    command.env(TASK_VARIABLE, order.job.task.to_string());
    command.env("CRUMBFS_AGENT", &job.name).env("CRUMBFS_SESSION", &order.job.id);
    log.add_heading(&format!("task {}, in {}: {}", order.job.task, job.folder().display(), agent.line()));
    report(WorkerReport::Doing("working".to_owned()));

    let began = Instant::now();
    let mut watch = AgentWatch {
        order,
        minder,
        log,
        headless: agent.headless(),
        seen: HostReport::default(),
        pace: Pace::new(),
    };
    let end = program::run(command, as_own_notice(prompt), order.timeout, minder, &mut watch)?;
    if let ProgramEnd::Exited(code) = end {
        let sign = match watch.headless {
            Some(headless) => (headless.read_exit_code)(code),
            None => (code == LIMITED).then_some(Sign::Limited),
        };
        sign.into_iter().for_each(|sign| watch.follow(sign));
    }
    log.flush();

    let pulse = job.pulse()?;
    let seen = &watch.seen;
    if let Some(headless) = watch.headless.filter(|_| pulse.last_hook.is_none() && seen.has_completed) {
        report(WorkerReport::Advice(format!(
            "No hook of crumbfs ran in {}, so what it says and does is not in the trail. To mend that, {}.",
            agent.name, headless.hooks_advice
        )));
    }
    let reported_limit = seen.is_limited.then_some(UsageLimit { resets: seen.resets });
    Ok(AgentExit {
        end,
        lasted: began.elapsed(),
        has_completed: seen.has_completed,
        limit: reported_limit.or(pulse.limit),
        denial: watch.denial(),
        fault: seen.fault.as_deref().map(|fault| text::shorten(&log.masked(fault), 300).into_owned()),
        is_denial_general: !order.is_proven && watch.would_flags_help(),
    })
}

/// What the host's events add up to.
#[derive(Default)]
struct HostReport {
    open_calls: HashSet<String>,
    tokens_by_request: HashMap<String, u64>,
    tokens: u64,
    denied: BTreeSet<String>,
    refusal: Option<Error>,
    is_limited: bool,
    resets: Option<Time>,
    fault: Option<String>,
    has_completed: bool,
}

/// When each thing was last seen or done.
struct Pace {
    last_hook: Option<Time>,
    active: Instant,
    not_limited: Instant,
    shown: Instant,
    /// What is yet to be shown on the worker's live line.
    unshown: Option<String>,
}

impl Pace {
    fn new() -> Self {
        let now = Instant::now();
        Self { last_hook: None, active: now, not_limited: now, shown: now, unshown: None }
    }
}

struct AgentWatch<'w> {
    order: &'w Order,
    minder: &'w Minder,
    log: &'w AttemptLog<'w>,
    headless: Option<Headless>,
    seen: HostReport,
    pace: Pace,
}

impl AgentWatch<'_> {
    /// What a call has printed stays out of the log, since it may be any file's content.
    fn follow(&mut self, sign: Sign) {
        let seen = &mut self.seen;
        match sign {
            Sign::Words(words) if text::trim(&words).is_empty() => {}
            Sign::Words(words) => self.log.add(&words),
            Sign::CallBegins(id, call) => {
                seen.open_calls.insert(id);
                seen.has_completed = false;
                self.log.add(&format!("> {call}"));
                self.pace.unshown = Some(call);
            }
            Sign::CallEnds(id) => drop(seen.open_calls.remove(&id)),
            Sign::Tokens(request, count) => {
                seen.tokens_by_request.insert(request, count);
                let total = seen.tokens_by_request.values().copied().fold(0, u64::saturating_add);
                self.count_tokens(total);
            }
            Sign::TotalTokens(total) => self.count_tokens(total),
            Sign::Denied(tool) => {
                self.log.add(&format!("[denied] {tool}"));
                seen.denied.insert(tool);
            }
            Sign::Refused(cause, fix) => {
                seen.refusal = Some(
                    Kind::Forbidden.because(format!("{} cannot work: {cause}", self.order.agent.name), fix),
                )
            }
            Sign::Resets(time) => seen.resets = Some(time),
            Sign::Limited => seen.is_limited = true,
            Sign::Failed(message) => {
                self.log.add(&format!("[error] {message}"));
                seen.fault = Some(message);
                seen.has_completed = false;
            }
            Sign::Completed => {
                seen.open_calls.clear();
                seen.is_limited = false;
                seen.fault = None;
                seen.has_completed = true;
            }
        }
    }

    fn count_tokens(&mut self, total: u64) {
        if total > self.seen.tokens {
            self.seen.tokens = total;
            report(WorkerReport::Tokens(total));
        }
    }

    fn has_flag(&self, flag: &str) -> bool {
        self.order.agent.words.iter().any(|word| word.split('=').next() == Some(flag))
    }

    /// Whether the host's usual flags are missing, and would allow what it was denied.
    fn would_flags_help(&self) -> bool {
        let Some(headless) = self.headless else { return false };
        let denied = &self.seen.denied;
        // Values count too, since `--sandbox read-only` is not `--sandbox workspace-write`.
        let given = Vec::from_iter(self.order.agent.words.iter().flat_map(|word| word.split(['=', ','])));
        let has_them = headless.permission_flags.split([' ', '=', ',']).all(|word| given.contains(&word));
        denied.is_empty() || denied.iter().any(|tool| (headless.is_allowed_by_flags)(tool)) && !has_them
    }

    fn denial(&self) -> Option<Error> {
        let headless = self.headless?;
        let name = &self.order.agent.name;
        let hiders = headless.hides_tools_without;
        let may_lack_tools = !hiders.is_empty() && !hiders.iter().any(|flag| self.has_flag(flag));
        let cause = if !self.seen.denied.is_empty() {
            format!("{name} was not allowed to use {}", text::join(&self.seen.denied, ", "))
        } else if may_lack_tools && self.seen.has_completed {
            format!("with no terminal, {name} has only the tools that a flag or its settings allow")
        } else {
            return self.seen.refusal.clone();
        };
        let mut fix = "allow that in its settings".to_owned();
        if self.would_flags_help() {
            fix += &format!(", or pass --agent '{name} {}'", headless.permission_flags);
        }
        Some(Kind::Forbidden.because(cause, fix))
    }

    fn show_progress(&mut self) {
        if self.pace.shown.elapsed() > SHOW_EVERY
            && let Some(words) = self.pace.unshown.take()
        {
            self.pace.shown = Instant::now();
            report(WorkerReport::Doing(self.log.masked(&words)));
        }
    }
}

impl Onlooker for AgentWatch<'_> {
    fn read_line(&mut self, stream: Stream, line: &str) {
        match self.headless {
            Some(headless) if stream == Stream::Output && line.starts_with('{') => {
                let event = input::read_object(line.as_bytes());
                (headless.read_event)(&event).into_iter().for_each(|sign| self.follow(sign));
            }
            Some(_) => self.log.add(line),
            None => {
                self.log.add(line);
                self.pace.unshown = Some(line.to_owned());
            }
        }
    }

    fn look(&mut self, last_output: Instant) -> Option<ProgramEnd> {
        self.log.flush_if_due();
        self.show_progress();
        let pulse = self.minder.pulse();
        let pace = &mut self.pace;
        if pulse.last_hook != pace.last_hook || pulse.is_in_a_call || !self.seen.open_calls.is_empty() {
            pace.last_hook = pulse.last_hook;
            pace.active = Instant::now();
        }
        if pulse.limit.is_none() {
            pace.not_limited = Instant::now();
        }
        if pace.not_limited.max(last_output).elapsed() > LAST_MOMENT {
            return Some(ProgramEnd::Limited);
        }
        let allowed = if self.seen.has_completed { LAST_MOMENT } else { Duration::ZERO };
        if self.minder.since_agent_should_stop().is_some_and(|since| since >= allowed) {
            return Some(ProgramEnd::Stopped);
        }
        (pace.active.max(last_output).elapsed() > self.order.stall.duration())
            .then_some(ProgramEnd::Stalled(self.order.stall))
    }
}
