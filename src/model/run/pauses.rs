//! How long a run waits before it tries again.

use crate::model::session::event::UsageLimit;
use crate::model::time::{Span, Time};

const LONGEST: Span = Span::minutes(30);

/// After a task's first failure, its second, and so on.
pub fn after_failure(failures: u32) -> Span {
    doubled(Span(1), failures)
}

/// When to try an agent again that has now been limited this often in a row. A host may name a reset that is past.
pub fn end_of_limit(limit: UsageLimit, in_a_row: u32, now: Time) -> Time {
    match limit.resets {
        Some(resets) => resets.max(now.plus(doubled(Span(1), in_a_row))),
        None => now.plus(doubled(Span::minutes(1), in_a_row)),
    }
}

fn doubled(first: Span, count: u32) -> Span {
    Span(first.0.saturating_mul(2_u32.saturating_pow(count.saturating_sub(1)))).min(LONGEST)
}
