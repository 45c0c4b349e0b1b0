//! The store of a server, which may start before there is one, and outlive it.

use parking_lot::Mutex;

use super::Runner;
use crate::model::Result;

pub type OpenStore = dyn Fn() -> Result<Runner> + Send + Sync;

pub struct OnDemand {
    open: Box<OpenStore>,
    kept: Mutex<Option<Runner>>,
}

impl OnDemand {
    pub fn new(open: Box<OpenStore>) -> Self {
        Self { open, kept: Mutex::new(None) }
    }

    /// A runner for one request, under this agent's name if one is given.
    pub fn runner(&self, agent: Option<&str>) -> Result<Runner> {
        let mut kept = self.kept.lock();
        let opened = kept.take().map_or_else(&self.open, Ok)?;
        let runner = opened.acting_as(agent);
        // Only a PostgreSQL connection is kept. An SQLite file is quick to open, and could be deleted while it is
        // held open here, where nothing saves a rescue copy.
        *kept = opened.store().location().file().is_none().then_some(opened);
        runner
    }
}
