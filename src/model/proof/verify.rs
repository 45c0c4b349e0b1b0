//! A task's `verify` command, and the record of its last runs.
//!
//! The command is only a line of front matter, with no stored value of its own. The file `verify` shows that
//! line, and a purge of `task.md` erases it.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::request::Author;
use crate::model::task::front_matter::{self, Document};
use crate::model::text;

pub const KEY: &str = "verify";

/// The command that a `task.md` names. A list of commands becomes a chain that stops at the first failure.
pub fn command(source: &str) -> Option<String> {
    let document = Document::parse(source);
    let entry = document.entry(KEY)?;
    let lines = Vec::from_iter(text::lines(entry.value).map(text::trim).filter(|line| !line.is_empty()));
    let items: Option<Vec<String>> = lines.iter().map(|line| line.strip_prefix("- ").map(scalar)).collect();
    let command = match items {
        Some(items) => chain(&items),
        None if lines.len() > 1 => entry.string(),
        None => scalar(text::trim(entry.value)),
    };
    Some(command).filter(|command| !["", "~", "null", "none"].contains(&command.as_str()))
}

/// An item with an operator or a comment of its own is kept apart by `eval`.
fn chain(commands: &[String]) -> String {
    let link = |command: &String| match commands.len() > 1 && command.contains([';', '&', '|', '#', '\n']) {
        true => format!("eval {}", text::shell_word(command)),
        false => command.clone(),
    };
    text::join(commands.iter().map(link), " && ")
}

/// Unlike YAML, this leaves a `#` for the shell, which knows when one is inside quotes.
fn scalar(typed: &str) -> String {
    let is_quoted = ['"', '\''].iter().any(|quote| typed.starts_with(*quote));
    is_quoted.then(|| front_matter::parse_scalar(typed)).flatten().unwrap_or_else(|| typed.trim().to_owned())
}

/// The source with this command, or with none if it is blank.
pub fn with_command(source: &str, command: &str) -> String {
    let (document, newline, command) =
        (Document::parse(source), text::newline_of(source), text::trim(command));
    if command.is_empty() && document.entry(KEY).is_none() {
        return source.to_owned();
    }
    let line = (!command.is_empty()).then(|| format!("{KEY}: {}{newline}", front_matter::scalar(command)));
    let others = document.entries().iter().filter(|entry| text::normalize(entry.key) != KEY);
    let entries: String = others.map(|entry| entry.source.to_owned()).chain(line).collect();
    match &document.block {
        Some(_) if entries.is_empty() && Document::parse(document.body).block.is_none() => {
            document.body.to_owned()
        }
        Some(block) => format!("{}{entries}{}{}", block.opening, block.closing, document.body),
        None => format!("---{newline}{entries}---{newline}{}", source.trim_start_matches(text::BOM)),
    }
}

/// The shell command that the words after `--` mean. A single word is a whole command line.
pub fn command_of_words(words: &[String]) -> String {
    match words {
        [line] => text::trim(line).to_owned(),
        _ => text::join(words.iter().map(|word| text::shell_word(word)), " "),
    }
}

/// Whether these words are that command: as separate words, as one, or as a message shows it.
pub fn is_typed_as(command: &str, words: &[String]) -> bool {
    // To a shell a line break is not just a space between words.
    let has_same_words = !command.contains('\n') && shlex::split(command).is_some_and(|own| own == words);
    has_same_words || [command, &text::one_line(command)].contains(&command_of_words(words).as_str())
}

/// A shell's arguments for running a command. Of several lines, the first that fails ends it.
pub fn shell_arguments(script: &str) -> [&str; 3] {
    [if script.contains('\n') { "-ec" } else { "-c" }, "--", script]
}

/// It stands for a command wherever its text, which may hold a secret, need not be kept.
pub fn digest(command: &str) -> String {
    hex(&Sha256::digest(command))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// One run of a task's command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The command's [`digest`].
    pub command: String,
    pub exit_code: u8,
    /// A hash of the work tree's files. `None` if they changed while it passed.
    pub files: Option<String>,
    pub by: Author,
}

impl Run {
    /// Whether this run makes an earlier one obsolete: it was in the same work tree, or on the same files.
    pub fn replaces(&self, earlier: &Self) -> bool {
        self.by.place() == earlier.by.place() || self.files.is_some() && self.files == earlier.files
    }
}
