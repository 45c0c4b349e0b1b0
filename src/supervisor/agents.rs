//! Which of a run's agents can be started now. A new run knows none of this, and finds it out with one call each.

use std::collections::BTreeSet;

use crate::hosts::agent_command::AgentCommand;
use crate::model::run::pauses;
use crate::model::session::event::UsageLimit;
use crate::model::time::{Span, Time};
use crate::model::{Error, Kind, TaskId};

/// A limit that comes later than this after the last one's end is a new one.
const SAME_LIMIT: Span = Span::minutes(5);
/// With no reset given, that takes about a day.
const MAX_LIMITS_IN_A_ROW: u32 = 50;

pub struct PooledAgent {
    pub command: AgentCommand,
    /// Whether it has done work.
    pub is_proven: bool,
    /// Why it is started no more.
    pub unfit: Option<Error>,
    /// The tasks on which it has failed before it changed anything, since it last did anything else.
    pub fruitless: BTreeSet<TaskId>,
    limited_until: Time,
    limits_in_a_row: u32,
}

impl PooledAgent {
    pub fn new(command: AgentCommand) -> Self {
        Self {
            command,
            is_proven: false,
            unfit: None,
            fruitless: BTreeSet::new(),
            limited_until: Time::EARLIEST,
            limits_in_a_row: 0,
        }
    }

    pub fn is_available(&self, now: Time) -> bool {
        self.unfit.is_none() && self.limited_until <= now
    }

    /// Returns when to try it again. Several workers may report the same limit.
    pub fn limit(&mut self, limit: UsageLimit, now: Time) -> Time {
        if self.limited_until <= now {
            let is_same = now < self.limited_until.plus(SAME_LIMIT);
            self.limits_in_a_row = if is_same { self.limits_in_a_row + 1 } else { 1 };
            self.limited_until = pauses::end_of_limit(limit, self.limits_in_a_row, now);
        }
        if self.limits_in_a_row >= MAX_LIMITS_IN_A_ROW {
            let cause = format!(
                "{} has been at its usage limit {MAX_LIMITS_IN_A_ROW} times in a row",
                self.command.name
            );
            self.unfit = Some(Kind::Busy.because(cause, "see to its account, and start the run again"));
        }
        self.limited_until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_that_never_ends_costs_fifty_calls_in_about_a_day() {
        let mut agent = PooledAgent::new(AgentCommand::of_host("claude").unwrap());
        for resets in [None, Some(Time(0))] {
            let began = Time(10_000_000_000 * (1 + i64::from(resets.is_some())));
            let mut now = began;
            let mut calls = 0;
            while agent.unfit.is_none() {
                assert!(agent.is_available(now));
                let until = agent.limit(UsageLimit { resets }, now);
                assert_eq!(agent.limit(UsageLimit { resets }, now), until);
                assert!(!agent.is_available(now));
                now = until;
                calls += 1;
            }
            assert_eq!(calls, 50);
            assert!((19..=24).contains(&(now.since(began).0 / 3600)));
            agent.unfit = None;
        }
    }
}
