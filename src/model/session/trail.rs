//! The trail: what the hooks saw a session do.

use serde::{Deserialize, Serialize};

use crate::model::secrets::{self, KnownValues};
use crate::model::task::name::MOUNT_POINT;
use crate::model::time::{Span, Time};
use crate::model::{TaskId, text};

pub const KEPT: Span = Span::minutes(14 * 24 * 60);
/// How much is kept of a prompt, of a command, and of a path or an item of a to-do list.
pub const PROMPT_BYTES: usize = 500;
const COMMAND_BYTES: usize = 300;
pub const OUTPUT_BYTES: usize = 2000;
const MAX_LINES: usize = 5000;
pub const ITEM_BYTES: usize = 160;
/// Bounds a call's files, and a to-do list.
pub const MAX_ITEMS: usize = 30;
/// What stands for a text that a purge has taken out.
pub const PURGED: &str = "(purged)";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrailEntry {
    pub at: Time,
    pub tree: String,
    /// The tasks that the session held.
    pub tasks: Vec<TaskId>,
    pub seen: Seen,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Prompt {
        text: String,
        branch: Option<String>,
        revision: Option<String>,
    },
    /// A call was requested. With an outcome, it has ended.
    Call {
        id: String,
        action: Action,
        outcome: Option<CallOutcome>,
    },
    /// The host's whole to-do list.
    Todos(Vec<Todo>),
    /// One item of it, new or changed.
    Todo(Todo),
    TurnEnded,
    /// The end of what a failing `verify` command printed.
    Output(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Run(String),
    Edit(Vec<String>),
    /// The name of a tool of another MCP server.
    Use(String),
    /// A command or an edit whose text a purge has taken out. Two of them may or may not have been the same.
    Purged {
        is_work: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    Succeeded,
    Failed,
    /// The host does not say.
    Unknown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Todo {
    pub id: String,
    /// In a change, an empty text or status stays as it was.
    pub text: String,
    pub status: String,
}

impl TrailEntry {
    /// Without any text that a user or a model chose, since that may quote what is being purged.
    pub fn blanked(mut self) -> Self {
        let blank = |text: &mut String| {
            if !text.is_empty() {
                PURGED.clone_into(text);
            }
        };
        match &mut self.seen {
            Seen::Prompt { text, .. } | Seen::Output(text) | Seen::Todo(Todo { text, .. }) => blank(text),
            Seen::Todos(todos) => todos.iter_mut().for_each(|todo| blank(&mut todo.text)),
            Seen::Call { action: Action::Use(_), .. } | Seen::TurnEnded => {}
            Seen::Call { action, .. } => *action = Action::Purged { is_work: action.is_work() },
        }
        self
    }
}

/// The start of a text, with likely secrets masked. Masking comes first, because half a secret may not look
/// like one.
pub fn keepable(written: &str, limit: usize, known: &KnownValues) -> String {
    let written = text::trim(written);
    let masked = secrets::mask(&text::shorten(written, limit * 2), known);
    let whole_words = if written.len() > limit * 2 {
        masked.rsplit_once(char::is_whitespace).map(|(start, _)| start)
    } else {
        None
    };
    text::shorten(&whole_words.map_or(masked.clone(), |start| format!("{start}…")), limit).into_owned()
}

/// The last lines of a command's output, with likely secrets masked.
pub fn keepable_end(output: &str, known: &KnownValues) -> String {
    let masked = secrets::mask(text::tail(output.trim_end(), OUTPUT_BYTES * 2), known);
    text::tail(&masked, OUTPUT_BYTES).to_owned()
}

impl Action {
    /// `None` if the command only keeps crumbfs's own records.
    pub fn run(command: &str, known: &KnownValues) -> Option<Self> {
        let command = without_here_documents(command);
        let is_ours = |part: &str| {
            let uses_files =
                starts_with_any(part, READERS) || starts_with_any(part, "mkdir,mv,rm,rmdir,tee,touch");
            part.contains(MOUNT_POINT) && (uses_files || part.contains(&format!("> {MOUNT_POINT}/")))
                || part.starts_with("crumbfs ")
                    && !part.contains(" -- ")
                    && !part.starts_with("crumbfs verify")
        };
        let is_bookkeeping =
            parts(&command).any(is_ours) && parts(&command).all(|part| is_ours(part) || only_reads(part));
        (!is_bookkeeping).then(|| Self::Run(keepable(&command, COMMAND_BYTES, known)))
    }

    /// Whether it may have changed anything.
    pub fn is_work(&self) -> bool {
        match self {
            Self::Run(command) => !parts(command).all(only_reads),
            Self::Purged { is_work } => *is_work,
            Self::Edit(_) | Self::Use(_) => true,
        }
    }

    pub fn is_purged(&self) -> bool {
        matches!(self, Self::Purged { .. })
    }
}

/// Drops the bodies of here-documents. They are files' content, which the trail does not keep.
fn without_here_documents(command: &str) -> String {
    let all: Vec<&str> = text::lines(command).take(MAX_LINES).collect();
    let (mut kept, mut lines) = (Vec::new(), all.iter().copied());
    while let Some(line) = lines.next().filter(|_| kept.len() < COMMAND_BYTES) {
        kept.push(line);
        let after = line
            .split_once("<<")
            .map_or("", |(_, after)| after.trim_start_matches(['-', ' ', '\'', '"', '\\']));
        let end =
            after.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default();
        // With no line that ends it, `<<` was a shift or a string.
        if !end.is_empty() && (all.len() == MAX_LINES || lines.clone().any(|line| line.trim() == end)) {
            lines.find(|line| line.trim() == end);
        }
    }
    kept.join("\n")
}

/// The simple commands of a command line, roughly.
fn parts(command: &str) -> impl Iterator<Item = &str> {
    let is_command = |part: &&str| !part.chars().all(|letter| letter.is_ascii_digit());
    command.split([';', '&', '|', '\n']).map(str::trim).filter(is_command)
}

const READERS: &str = "[,cat,cd,command -v,df,diff,du,echo,file,find,git diff,git log,git show,git status,grep,head,jq,\
    ls,pgrep,printf,ps,pwd,rg,sed -n,set,sort,stat,tail,test,tree,true,type,wc,which";

/// `programs` are separated by commas.
fn starts_with_any(part: &str, programs: &str) -> bool {
    programs.split(',').any(|program| {
        part.strip_prefix(program).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    })
}

fn only_reads(part: &str) -> bool {
    let may_write = [">", " -exec", " -delete"].iter().any(|sign| part.replace("2>", "").contains(sign));
    starts_with_any(part, READERS) && !may_write || part.ends_with(" --version")
}

/// One session's entries, put together.
#[derive(Debug, Default)]
pub struct Trail {
    /// The entries that are prompts.
    pub prompts: Vec<TrailEntry>,
    pub steps: Vec<Step>,
    pub todos: Vec<Todo>,
    /// The entry that last changed the to-do list.
    pub todos_changed: Option<TrailEntry>,
    /// Whether it had yet to answer its last prompt.
    pub is_in_turn: bool,
}

/// One tool call.
#[derive(Clone, Debug)]
pub struct Step {
    id: String,
    pub began: Time,
    /// Its end, or else its beginning.
    pub at: Time,
    pub tree: String,
    pub tasks: Vec<TaskId>,
    pub action: Action,
    /// `None` if it never ended.
    pub outcome: Option<CallOutcome>,
}

impl FromIterator<TrailEntry> for Trail {
    fn from_iter<I: IntoIterator<Item = TrailEntry>>(entries: I) -> Self {
        let mut trail = Self::default();
        entries.into_iter().for_each(|entry| trail.add(entry));
        trail
    }
}

impl Trail {
    fn add(&mut self, entry: TrailEntry) {
        match entry.seen.clone() {
            Seen::Prompt { .. } => {
                self.is_in_turn = true;
                self.prompts.push(entry);
            }
            Seen::TurnEnded => self.is_in_turn = false,
            Seen::Output(_) => {}
            Seen::Call { id, action, outcome } => {
                let TrailEntry { at, tree, mut tasks, .. } = entry;
                // The project's hooks and the user's may both report a call.
                let is_same = |step: &Step| {
                    step.id == id
                        && (step.action == action || step.action.is_purged() && outcome.is_some())
                        && (step.outcome.is_none() || outcome.is_some() && at.since(step.at).millis() < 50)
                };
                let earlier = self.steps.iter().rposition(is_same).map(|index| self.steps.remove(index));
                let began =
                    earlier.as_ref().filter(|_| outcome.is_some()).map_or(at, |earlier| earlier.began);
                // A call that closes a task is still a step of that task.
                tasks.extend(earlier.into_iter().flat_map(|earlier| earlier.tasks));
                self.steps.push(Step { id, began, at, tree, tasks, action, outcome });
            }
            Seen::Todos(todos) => (self.todos, self.todos_changed) = (todos, Some(entry)),
            Seen::Todo(mut todo) => {
                match self.todos.iter_mut().find(|old| old.id == todo.id) {
                    Some(old) => {
                        for (old, new) in
                            [(&mut old.text, &mut todo.text), (&mut old.status, &mut todo.status)]
                        {
                            if !new.is_empty() {
                                std::mem::swap(old, new);
                            }
                        }
                    }
                    None => self.todos.push(todo),
                }
                self.todos.retain(|todo| todo.status != "deleted" && !todo.text.is_empty());
                self.todos.drain(..self.todos.len().saturating_sub(MAX_ITEMS));
                self.todos_changed = Some(entry);
            }
        }
    }
}

/// What is kept when a trail has grown too long: its last two prompts, its to-do list, and its latest entries.
pub fn shortened(mut entries: Vec<TrailEntry>, latest: usize) -> Vec<TrailEntry> {
    let earlier: Trail = entries.drain(..entries.len().saturating_sub(latest)).collect();
    let todos = earlier.todos_changed.map(|entry| TrailEntry { seen: Seen::Todos(earlier.todos), ..entry });
    let mut kept: Vec<TrailEntry> = earlier.prompts.into_iter().rev().take(2).rev().chain(todos).collect();
    kept.append(&mut entries);
    kept
}
