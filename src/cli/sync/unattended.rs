//! The process that an [automatic sync](super::automatic) runs in.

use std::sync::Arc;
use std::time::Duration;

use crate::cli::project::Project;
use crate::commands::exchange::sync::{NoteFailedSync, SyncUnattended};
use crate::model::{Kind, Result};
use crate::platform::{programs, within};

const TIME_LIMIT: Duration = Duration::from_secs(300);

pub fn run(project: &Project) -> Result<()> {
    let runner = Arc::new(project.open_quietly()?);
    let syncer = Arc::clone(&runner);
    let Some(result) = within(TIME_LIMIT, move || syncer.run(SyncUnattended)) else {
        let slow = Kind::Unavailable
            .because("the sync did not end in five minutes", "run `crumbfs sync` to see why");
        let noted = runner.run(NoteFailedSync(slow));
        // Its git must end with it.
        programs::kill_own_group();
        return noted;
    };
    result.or_else(|error| runner.run(NoteFailedSync(error)))
}
