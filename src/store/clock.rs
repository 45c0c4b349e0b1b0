//! The time, passed in so that no test sleeps through a lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::tz::TimeZone;

use crate::model::session::machine::Uptime;
use crate::model::time::Time;

#[derive(Clone)]
pub struct Clock {
    zone: TimeZone,
    manual: Option<Arc<ManualTime>>,
}

struct ManualTime {
    now: AtomicI64,
    uptime: AtomicI64,
}

impl Clock {
    pub fn system(zone: TimeZone) -> Self {
        Self { zone, manual: None }
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    pub fn now(&self) -> Time {
        self.now_preferring(None)
    }

    pub(super) fn uptime(&self) -> Option<Uptime> {
        match &self.manual {
            Some(manual) => {
                Some(Uptime { clock: String::new(), millis: manual.uptime.load(Ordering::Relaxed) })
            }
            None => crate::platform::uptime(),
        }
    }

    /// The server's time if there is one, so that hosts with skewed clocks agree on when a lease ends.
    pub(super) fn now_preferring(&self, server: Option<Time>) -> Time {
        match &self.manual {
            Some(manual) => Time(manual.now.load(Ordering::Relaxed)),
            None => server.unwrap_or_else(|| Time(jiff::Timestamp::now().as_millisecond())),
        }
    }
}

#[cfg(test)]
impl Clock {
    /// Stays at 2027-01-15 08:00 UTC until it is moved.
    pub fn manual() -> Self {
        let time = ManualTime { now: 1_800_000_000_000.into(), uptime: 0.into() };
        Self { zone: TimeZone::UTC, manual: Some(Arc::new(time)) }
    }

    pub fn advance(&self, millis: i64) {
        self.sleep(millis);
        self.manual.as_ref().unwrap().uptime.fetch_add(millis, Ordering::Relaxed);
    }

    /// Lets time pass with the machine asleep.
    pub fn sleep(&self, millis: i64) {
        self.manual.as_ref().unwrap().now.fetch_add(millis, Ordering::Relaxed);
    }
}
