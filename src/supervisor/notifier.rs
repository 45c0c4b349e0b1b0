//! `--notify`: running the user's command for each new item in the inbox.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use crate::commands::Runner;
use crate::commands::task::lead::ShowInbox;
use crate::model::{Error, Result};
use crate::platform::{programs, within};
use crate::view::claim::inbox::InboxItem;

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// The commands run one after another, and hold nothing else up.
pub struct Notifier {
    seen: HashSet<u64>,
    items: Sender<String>,
    failures: Receiver<String>,
}

impl Notifier {
    /// What is in the inbox already is not new.
    pub fn start(runner: &Runner, command: String) -> Result<Self> {
        let (items, queued) = mpsc::channel::<String>();
        let (failed, failures) = mpsc::channel();
        std::thread::spawn(move || {
            for failure in queued.iter().filter_map(|json| tell(&command, json).err()) {
                let _ = failed.send(format!("The --notify command failed: {failure}."));
            }
        });
        Ok(Self { seen: load(runner, true)?.iter().map(InboxItem::identity).collect(), items, failures })
    }

    /// Returns a sentence on each earlier command that has failed. If the store does not answer, a later check catches up.
    pub fn check(&mut self, runner: &Runner) -> Vec<String> {
        let _ = self.send_new_items(runner);
        self.failures.try_iter().collect()
    }

    fn send_new_items(&mut self, runner: &Runner) -> Result<()> {
        let mut items = load(runner, true)?;
        if items.iter().any(|item| item.review.is_some() && !self.seen.contains(&item.identity())) {
            items = load(runner, false)?;
        }
        for item in items.iter().filter(|item| !self.seen.contains(&item.identity())) {
            let _ = self.items.send(serde_json::to_string(item).unwrap_or_default() + "\n");
        }
        self.seen = items.iter().map(InboxItem::identity).collect();
        Ok(())
    }

    /// For a run that cannot go on. It has the keys that an item has.
    pub fn tell_of_halt(&self, fault: &Error) {
        let text = format!("The run has stopped: {}", fault.cause);
        let item = serde_json::json!({ "kind": "run_stopped", "task": null, "text": text, "fix": fault.fix });
        let _ = self.items.send(format!("{item}\n"));
    }

    /// Waits for the last commands, and returns the same as [`check`](Self::check).
    pub fn finish(self) -> Vec<String> {
        drop(self.items);
        self.failures.iter().collect()
    }
}

fn load(runner: &Runner, skips_git: bool) -> Result<Vec<InboxItem>> {
    Ok(runner.run(ShowInbox { dismiss: false, skips_git })?.0)
}

fn tell(command: &str, json: String) -> io::Result<()> {
    let mut shell = programs::shell(command);
    let mut child = programs::in_own_group(&mut shell).stdin(Stdio::piped()).stdout(io::stderr()).spawn()?;
    let group = child.id();
    let ended = within(TIME_LIMIT, move || {
        // It need not read its input.
        let _ = child.stdin.take().map(|mut pipe| pipe.write_all(json.as_bytes()));
        child.wait()
    });
    match ended {
        Some(Ok(status)) if status.success() => Ok(()),
        Some(Ok(status)) => {
            Err(io::Error::other(format!("its exit code was {}", programs::exit_code(status))))
        }
        Some(Err(error)) => Err(error),
        None => {
            programs::kill_group(group);
            Err(io::Error::other(format!("it was stopped after {} seconds", TIME_LIMIT.as_secs())))
        }
    }
}
