//! `crumbfs config sync auto`. Each such sync is a process of its own, so that nothing has to wait for the network.

use std::time::Duration;

use crate::cli::background::Background;
use crate::local::side_files::SideFiles;

pub struct AutoSync {
    pub side_files: SideFiles,
    pub background: Background,
}

impl AutoSync {
    /// Starts a sync if the setting is on, and waits for it no longer than this.
    pub fn start(&self, patience: Duration) {
        if self.side_files.syncs_by_itself() {
            self.background.start(&["sync-unattended"], patience);
        }
    }
}
