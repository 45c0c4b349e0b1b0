//! What a call does, and what its exit status can prove.

use serde::{Deserialize, Serialize};

use super::keeping::{COMMAND_BYTES, PURGED, keepable};
use crate::model::secrets::KnownValues;
use crate::model::shell_tokens::{Token, tokens};
use crate::model::task::name::MOUNT_POINT;
use crate::model::text;

const MAX_LINES: usize = 5000;
/// Nothing is concluded from the status of a longer command.
const JUDGED_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Run(String),
    Edit(Vec<String>),
    /// The name of a tool of another MCP server.
    Use(String),
    /// What a subagent was asked.
    Delegate(String),
    /// The model puts a plan or a question to the user.
    Propose,
    /// A call whose text a purge has taken out. Two of them may or may not have been the same.
    Purged {
        is_work: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    /// Only with proof.
    Succeeded,
    Failed,
    /// It has ended, and nothing shows how.
    Unknown,
    /// It has returned, and goes on running.
    InBackground,
    /// A timeout or the user has stopped it part-way.
    CutShort,
    /// The user did not let it run.
    Refused,
    /// The host's rules, or a hook, did not let it run.
    Denied,
}

impl Action {
    /// `None` if the command only keeps crumbfs's own records.
    pub fn run(command: &str, known: &KnownValues) -> Option<Self> {
        let command = without_here_documents(command);
        let is_bookkeeping =
            parts(&command).any(is_ours) && parts(&command).all(|part| is_ours(part) || only_reads(part));
        if is_bookkeeping { None } else { Some(Self::Run(keepable(&command, COMMAND_BYTES, known))) }
    }

    /// Whether it may have changed anything.
    pub fn is_work(&self) -> bool {
        match self {
            Self::Run(command) => !parts(command).all(only_reads),
            Self::Purged { is_work } => *is_work,
            Self::Edit(_) | Self::Use(_) | Self::Delegate(_) => true,
            Self::Propose => false,
        }
    }

    /// Whether it takes a change back.
    pub fn undoes(&self) -> bool {
        let is_undo =
            |part: &str| starts_with_any(part, "git checkout,git reset,git restore,git revert,git stash");
        matches!(self, Self::Run(command) if parts(command).any(is_undo))
    }

    pub fn is_purged(&self) -> bool {
        matches!(self, Self::Purged { .. })
    }

    /// Whether both do the same work, as `make test` and `make test 2>&1 | tail` do.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Run(one), Self::Run(other)) => {
                let is_elsewhere =
                    folder_of(one).zip(folder_of(other)).is_some_and(|(one, other)| one != other);
                !is_elsewhere && working_words(one) == working_words(other)
            }
            _ => self == other && !self.is_purged(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Run(command) => command.clone(),
            Self::Edit(paths) => format!("an edit of {}", paths.join(", ")),
            Self::Use(tool) => format!("the tool {tool}"),
            Self::Delegate(request) => format!("a subagent, asked: {request}"),
            Self::Propose => "the model's plan or question".to_owned(),
            Self::Purged { .. } => PURGED.to_owned(),
        }
    }
}

fn is_ours(part: &str) -> bool {
    if part.starts_with("crumbfs ") {
        return !part.contains(" -- ") && !starts_with_any(part, "crumbfs land,crumbfs verify");
    }
    let uses_files = starts_with_any(part, READERS) || starts_with_any(part, "mkdir,mv,rm,rmdir,tee,touch");
    part.contains(MOUNT_POINT) && (uses_files || part.contains(&format!("> {MOUNT_POINT}/")))
}

fn folder_of(command: &str) -> Option<&str> {
    parts(command).filter_map(|part| part.strip_prefix("cd ")).last()
}

/// The words of the commands that do more than read, and of those that feed them, without redirections.
fn working_words(command: &str) -> Vec<&str> {
    let mut all = Vec::from_iter(parts(command).filter(|part| !starts_with_any(part, "cd,set,tee")));
    while all.pop_if(|last| only_reads(last)).is_some() {}
    all.into_iter().flat_map(str::split_whitespace).filter(|word| !word.contains('>')).collect()
}

/// What a command line's exit status shows of the work in it. `failing | tail` and `failing; echo done` both exit 0.
pub fn judged(command: &str, by_status: CallOutcome) -> CallOutcome {
    if !matches!(by_status, CallOutcome::Succeeded | CallOutcome::Failed | CallOutcome::Unknown) {
        return by_status;
    }
    if command.len() > JUDGED_BYTES {
        return if by_status == CallOutcome::Failed { by_status } else { CallOutcome::Unknown };
    }
    let commands = simple_commands(command);
    let working = || commands.iter().filter(|simple| simple.is_work());
    let hides_status = working().any(|simple| !simple.decides_status);
    let ends_in_search = commands.last().is_some_and(|last| starts_with_any(&last.text(), "diff,grep,rg"));
    match by_status {
        _ if working().any(|simple| simple.is_detached) => CallOutcome::InBackground,
        CallOutcome::Succeeded if hides_status => CallOutcome::Unknown,
        // `make | grep error` exits 1 when all is well.
        CallOutcome::Failed if hides_status && ends_in_search => CallOutcome::Unknown,
        outcome => outcome,
    }
}

pub(super) struct SimpleCommand<'s> {
    /// With their quotes.
    pub words: Vec<&'s str>,
    /// Whether the whole line must fail if this does.
    decides_status: bool,
    /// Whether the line may end before this does.
    is_detached: bool,
}

impl SimpleCommand<'_> {
    fn text(&self) -> String {
        self.words.join(" ")
    }

    fn is_work(&self) -> bool {
        let text = self.text();
        (!only_reads(&text) || self.has_inner_command()) && !is_ours(&text) && !text.starts_with("export ")
    }

    /// As `! make`, `bash -c 'make | tail'`, `ssh web 'make; ls'` and `find -exec make {} \;` do.
    fn hides_own_status(&self) -> bool {
        let takes_script =
            |word: &&str| matches!(*word, "eval" | "ssh") || word.starts_with('-') && word.ends_with('c');
        let mut scripts = self.words.iter().skip_while(|word| !takes_script(word)).skip(1);
        let has_script = scripts.any(|script| script.contains(['|', ';', '\n']));
        self.words.first() == Some(&"!") || has_script || self.has_inner_command()
    }

    fn has_inner_command(&self) -> bool {
        let substitutes =
            |word: &&str| !word.starts_with('\'') && (word.contains("$(") || word.contains('`'));
        let only_shows = only_reads(self.words.first().unwrap_or(&""));
        only_shows && self.words.iter().any(substitutes)
            || self.words.iter().any(|word| word.starts_with("-exec"))
    }
}

pub(super) fn simple_commands(line: &str) -> Vec<SimpleCommand<'_>> {
    let mut commands: Vec<SimpleCommand> = Vec::new();
    let mut has_pipefail = false;
    // What has stood between the last command and this token. It is `None` inside a command.
    let mut operators = Some(Vec::new());
    for (token, place) in tokens(line) {
        let Token::Word(word) = token else {
            let operator = &line[place];
            if let Some(last) = commands.last_mut().filter(|_| operator == "&") {
                last.is_detached = true;
            }
            operators.get_or_insert_default().push(operator);
            continue;
        };
        if let Some(operators) = operators.take() {
            follow(&mut commands, &operators, has_pipefail);
            let is_substituted = line[..place.start].trim_end().ends_with("$(");
            let decides_status = !operators.contains(&"||") && !is_substituted;
            commands.push(SimpleCommand { words: Vec::new(), decides_status, is_detached: false });
        }
        if let Some(last) = commands.last_mut() {
            if word == "pipefail" && last.words.first() == Some(&"set") {
                has_pipefail = last.words.last().is_some_and(|flags| flags.starts_with('-'));
            }
            last.words.push(word);
        }
    }
    let waits = commands.iter().any(|simple| simple.words.first() == Some(&"wait"));
    for simple in &mut commands {
        simple.decides_status &= !simple.hides_own_status();
        simple.is_detached &= !waits;
    }
    commands
}

/// Marks the commands whose failure is lost when another follows them after these operators.
fn follow(earlier: &mut [SimpleCommand], operators: &[&str], has_pipefail: bool) {
    let lost = match operators {
        ["&&", ..] => 0,
        ["|" | "|&", ..] if has_pipefail => 0,
        ["|" | "|&", ..] => 1,
        _ => earlier.len(),
    };
    for simple in earlier.iter_mut().rev().take(lost) {
        simple.decides_status = false;
    }
}

/// Drops the bodies of here-documents. They are files' content, which the trail does not keep.
fn without_here_documents(command: &str) -> String {
    let all: Vec<&str> = text::lines(command).take(MAX_LINES).collect();
    let mut kept = Vec::new();
    let mut lines = all.iter().copied();
    while let Some(line) = lines.next().filter(|_| kept.len() < COMMAND_BYTES) {
        let after = line
            .split_once("<<")
            .map_or("", |(_, after)| after.trim_start_matches(['-', ' ', '\'', '"', '\\']));
        let end =
            after.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default();
        // With no line that ends it, `<<` was a shift or a string.
        if !end.is_empty() && (all.len() == MAX_LINES || lines.clone().any(|line| line.trim() == end)) {
            lines.find(|line| line.trim() == end);
            kept.push(format!("{line} (text left out)"));
        } else {
            kept.push(line.to_owned());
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
