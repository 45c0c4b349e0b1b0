//! Sending a task's code to another machine.

use std::fmt;

use clap::Args;
use serde::Serialize;

use super::Workspace;
use crate::commands::exchange::sync::sync_with;
use crate::commands::{Command, Runner, WriteKind};
use crate::exchange::sync::handoffs::{Sending, Sent};
use crate::exchange::sync::{self, Remote, SyncRequest, Turn};
use crate::git::Inspection;
use crate::model::claim::Relation;
use crate::model::work::WorkPath;
use crate::model::work::limits::LeftOut;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::claim::{self, releasing};
use crate::ops::task;
use crate::store::{Reader, Tx};
use crate::view::resume::clues_to_work;
use crate::view::trail::conversation::{Conversation, Quote};
use crate::view::trail::listing::TrailListing;
use crate::view::work::{command_to_recover, of_set_aside};
use crate::work::handoff::{CarriedWords, WORDS_BYTES};
use crate::work::survey::Survey;
use crate::work::task_trees::site_to_hand_off;

const MAX_LOSSES: usize = 5;

pub type AskToSend = fn(&str) -> bool;

#[derive(Args)]
pub struct HandOff {
    /// A task's number or alias
    pub task: String,
    /// A git remote's name or URL [default: the one that this store uses, or else the only one]
    #[arg(long)]
    pub remote: Option<String>,
    /// Send this file although it seems to have a secret. Only a person can say so
    #[arg(long, value_name = "PATH", value_parser = crate::commands::files::tree_path)]
    pub allow_secret: Vec<String>,
    /// Also send what the user and the model said about the task [default: ask, or with no terminal leave it out]
    #[arg(long)]
    pub words: bool,
    /// Leave that out, and do not ask
    #[arg(long, conflicts_with = "words")]
    pub no_words: bool,
    /// Shows those words to a person, and returns whether to send them.
    #[arg(skip)]
    pub ask: Option<AskToSend>,
    /// Even if another agent holds the task, or some of its work is not in its work tree
    #[arg(long)]
    pub force: bool,
    /// Show what it would send, and send nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct HandedOff {
    task: TaskId,
    #[serde(flatten)]
    sent: Sent,
    words: Conversation,
    /// Whether there were words that nobody was asked about.
    #[serde(skip)]
    kept_words_back: bool,
    released: bool,
    warnings: Vec<String>,
    dry_run: bool,
}

impl Command for HandOff {
    type Output = HandedOff;

    /// The task is released only once its code is on the remote, and that release is pushed last.
    fn run(self, runner: &Runner) -> Result<HandedOff> {
        let workspace = Workspace::of(runner)?;
        let top = &runner.caller().top;
        let id = runner.read(|reader| task::lookup(reader, &self.task))?.id;
        runner.transact(WriteKind::DryRun, |tx| self.release(tx, id))?;
        let name = match &self.remote {
            Some(named) => named.clone(),
            None => runner.read(|reader| sync::usual_remote(reader, top)).map_err(name_with_flag)?,
        };
        let said = runner.read(|reader| TrailListing::of_task(reader, id))?.said.cut_to(WORDS_BYTES);
        let has_words = !said.quotes.is_empty();
        let words = if has_words && self.sends(&said) { said } else { Conversation::default() };
        let carry = |quote: &Quote| CarriedWords { at: quote.at, kind: quote.kind, text: quote.text.clone() };
        let carried = Vec::from_iter(words.quotes.iter().map(carry));

        let turn = Turn::wait(top)?;
        let request = SyncRequest {
            is_named: self.remote.is_some(),
            allowed: &self.allow_secret,
            ..SyncRequest::PLAIN
        };
        let mut warnings = Vec::new();
        if !self.dry_run {
            warnings = sync_with(runner, &name, request, &turn)?.warnings;
        }

        let clues = runner.read(|reader| clues_to_work(reader, &task::live(reader, id)?))?;
        let sending = Sending {
            store: runner.store(),
            actor: runner.caller(),
            remote: &Remote::new(top, &name),
            task: id,
            request,
            words: &carried,
            force: self.force,
            dry_run: self.dry_run,
        };
        let (sent, lost) = workspace.read(Inspection::unhurried(), |site| {
            let there = site_to_hand_off(site, &clues)?;
            let mut survey = Survey::new(&there);
            if let Some(set_aside) = survey.set_aside(id)?.first().filter(|_| !self.force) {
                let cause = format!("nothing was sent. {}", of_set_aside(set_aside));
                return Err(Kind::Exists
                    .because(cause, "bring it back into the work tree, or add --force to go without it"));
            }
            let mut losses = survey.open_losses(MAX_LOSSES, |snapshot| snapshot.tasks.contains(&id))?;
            losses.retain(|loss| Some(loss.at) >= clues.breadcrumb);
            Ok((sending.send(&there)?, losses))
        })?;
        for loss in lost {
            let files = WorkPath::list(&loss.paths);
            let command = command_to_recover(loss.snapshot);
            warnings
                .push(format!("The lost work in {files} is not among these. `{command}` brings it back."));
        }
        if !sent.dropped.is_empty() {
            let files = WorkPath::list(&sent.dropped);
            warnings.push(format!("The task's last hand-off had work in {files} that this one has not."));
        }
        for other in
            runner.read(|reader| tasks_held_in(reader, &sent.tree))?.into_iter().filter(|other| *other != id)
        {
            warnings.push(format!(
                "Task {other} is worked on in the same work tree, so its files are among these."
            ));
        }

        let released = runner.transact(WriteKind::durable_unless(self.dry_run), |tx| self.release(tx, id))?;
        if !self.dry_run {
            let synced = sync_with(runner, &name, request, &turn);
            warnings.extend(
                synced
                    .map_err(|error| error.at("the code was sent, but the task's release was not"))?
                    .warnings,
            );
        }
        let kept_words_back = has_words && carried.is_empty() && !self.no_words && self.ask.is_none();
        Ok(HandedOff { task: id, sent, words, kept_words_back, released, warnings, dry_run: self.dry_run })
    }
}

fn tasks_held_in(reader: &Reader, tree: &str) -> Result<Vec<TaskId>> {
    let mut held = Vec::new();
    for task in reader.watched_tasks()? {
        if claim::of(reader, &task)?.is_some_and(|claim| claim.tree() == tree) {
            held.push(task.id);
        }
    }
    Ok(held)
}

fn name_with_flag(error: Error) -> Error {
    Error { fix: error.fix.replace("crumbfs sync ", "crumbfs handoff TASK --remote "), ..error }
}

impl HandOff {
    fn sends(&self, said: &Conversation) -> bool {
        self.words || !self.no_words && self.ask.is_some_and(|ask| ask(&said.in_full()))
    }

    /// Returns whether there was a claim. One whose holder is gone needs no force.
    fn release(&self, tx: &mut Tx, id: TaskId) -> Result<bool> {
        let task = task::live(tx, id)?;
        if !task.is_outstanding() {
            let fix = format!("push its code with git, or first run `crumbfs reopen {id}`");
            return Err(Kind::Invalid.because(format!("task {id} is closed"), fix));
        }
        let Some(claim) = claim::of(tx, &task)? else { return Ok(false) };
        let is_free = claim.relation_to(&tx.caller) == Relation::Free;
        releasing::release(tx, id, (self.force || is_free).into())?;
        Ok(true)
    }
}

impl fmt::Display for HandedOff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { task, sent, .. } = self;
        let verb = if self.dry_run { "Would send" } else { "Sent" };
        let commits = text::count(sent.commits.len(), "commit");
        let files = text::count(sent.files.len(), "uncommitted file");
        writeln!(f, "{verb} {commits} and {files} of {} to {}:", text::as_place(&sent.tree), sent.git_ref)?;
        for commit in &sent.commits {
            writeln!(f, "  commit {}", text::one_line(&text::shorten(commit, 120)))?;
        }
        for file in &sent.files {
            writeln!(f, "  {}", WorkPath::list([file]))?;
        }
        if !sent.left_out.is_empty() {
            writeln!(f, "Left out: {}.", LeftOut::list(&sent.left_out))?;
        }
        if !self.words.quotes.is_empty() {
            write!(f, "With these words:\n{}", self.words.in_full())?;
        }
        if self.kept_words_back {
            writeln!(
                f,
                "What was said about the task stays here. `crumbfs handoff {task} --words` sends that too."
            )?;
        }
        for warning in &self.warnings {
            writeln!(f, "warning: {}", text::one_line(warning))?;
        }
        if self.dry_run {
            return Ok(());
        }
        writeln!(f, "Whoever can read the remote can read them.")?;
        if self.released {
            writeln!(f, "Task {task} is released.")?;
        }
        writeln!(f, "On the other machine, run `crumbfs pull && crumbfs recover {task}`.")
    }
}
