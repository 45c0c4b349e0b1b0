//! What passes between agents and the person who leads them: questions, reviews, answers and notes.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::commands::code::code_of;
use crate::commands::{Command, Runner, Target, WriteKind};
use crate::model::request::{Awaits, Message, MessageKind};
use crate::model::session::Session;
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::task::{self, requests};
use crate::store::Tx;
use crate::view::claim::agents::Agents;
use crate::view::claim::inbox::{self, Inbox};
use crate::view::task::task_line::TaskLines;

// A doc comment here would replace the help of each command that takes this.
#[derive(Args, Deserialize, JsonSchema)]
pub struct Remark {
    /// A task's number or alias
    #[serde(rename = "task_id")]
    pub task: String,
    /// What to say
    #[arg(allow_hyphen_values = true)]
    pub text: Option<String>,
    // Only the first word may begin with a dash, so that flags can still follow.
    #[arg(hide = true)]
    #[serde(skip)]
    more: Vec<String>,
}

impl Remark {
    pub fn new(task: String, text: String) -> Self {
        Self { task, text: Some(text), more: Vec::new() }
    }

    pub fn text(&self) -> String {
        text::join(self.text.iter().chain(&self.more), " ")
    }

    pub fn into_question(self) -> SendMessage {
        SendMessage(MessageKind::Request(Awaits::Answer), self)
    }

    pub fn into_review(self) -> SendMessage {
        SendMessage(MessageKind::Request(Awaits::Review), self)
    }

    pub fn into_answer(self) -> SendMessage {
        SendMessage(MessageKind::Answer, self)
    }
}

pub struct SendMessage(MessageKind, Remark);

impl Command for SendMessage {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let message = Message::new(self.0, &self.1.text());
        runner.write_each(
            WriteKind::Durable,
            &[self.1.task],
            |tx, id| requests::send(tx, id, &message),
            |dir| [Target::path(format!("{dir}/status")).keeping(message.status_line())],
        )
    }
}

pub struct AddNote(pub Remark);

impl Command for AddNote {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let note = self.0.text();
        if text::trim(&note).is_empty() {
            let fix = runner
                .caller()
                .advice("give it after the task: crumbfs note 42 'TEXT'", "type it in the box");
            return Err(Kind::Blank.because("a note needs its text", fix));
        }
        let add = |tx: &mut Tx, id: TaskId| task::add_note(tx, id, &note);
        runner.write_each(WriteKind::Durable, &[self.0.task], add, |dir| {
            [Target::path(format!("{dir}/notes")).keeping(text::ended(&note))]
        })
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct ShowAgents {}

impl Command for ShowAgents {
    type Output = Agents;

    fn run(self, runner: &Runner) -> Result<Agents> {
        runner.read(Agents::for_caller)
    }
}

/// Takes a session that has died, and holds nothing, off the list of agents. Its trail and its crash are kept.
pub struct DismissSession {
    pub name: String,
}

impl Command for DismissSession {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        runner.transact(WriteKind::Durable, |tx| match tx.session_to_change(&self.name)? {
            Some(session) => tx.save_session(&Session { dismissed: Some(session.seen), ..session }),
            None => Ok(()),
        })
    }
}

const REVIEWS_WITH_GIT: usize = 20;

#[derive(Args, Clone, Deserialize, JsonSchema)]
pub struct ShowInbox {
    /// First take the conflicts off the list, and leave their files as they are
    #[arg(long, conflicts_with = "watch")]
    #[serde(skip)]
    pub dismiss: bool,
    /// For a view that is generated again and again.
    #[arg(skip)]
    #[serde(skip)]
    pub skips_git: bool,
}

impl Command for ShowInbox {
    type Output = Inbox;

    fn run(self, runner: &Runner) -> Result<Inbox> {
        if self.dismiss {
            runner.transact(WriteKind::Durable, |tx| tx.set_meta(inbox::DISMISSED, &tx.now.0.to_string()))?;
        }
        let mut inbox = runner.read(Inbox::load)?;
        let reviews = inbox.0.iter_mut().filter(|item| item.review.is_some() && !self.skips_git);
        for item in reviews.take(REVIEWS_WITH_GIT) {
            item.add_code(|clues| code_of(runner, clues));
        }
        Ok(inbox)
    }
}
