//! Asking git questions with no one there to answer a prompt or to wait. It may run outside the sandbox of
//! whoever asks, so it runs no hook or filter, takes no lock and fetches nothing.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::model::{Error, Kind};
use crate::platform::programs::{in_own_group, kill_group, without_terminal};
use crate::platform::within;

const SETTINGS: [&str; 5] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "color.ui=never",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
];
/// The environment in which git asks nobody for a password.
pub const NO_PROMPTS: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
];
/// A variable that git is given with no value.
const EMPTY: &str = "CRUMBFS_EMPTY";
/// A longer answer counts as a failure.
const OUTPUT_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unanswered {
    TooSlow,
    Failed,
}

impl From<Unanswered> for Error {
    fn from(why: Unanswered) -> Self {
        match why {
            Unanswered::TooSlow => {
                Kind::Locked.because("git took too long", "see why `git status` is slow, and try again")
            }
            Unanswered::Failed => Kind::Unavailable.because("git failed", "see what `git status` says"),
        }
    }
}

/// Questions that share one time limit.
#[derive(Clone, Copy)]
pub struct Inspection {
    deadline: Instant,
}

impl Inspection {
    pub fn lasting(limit: Duration) -> Self {
        Self { deadline: Instant::now() + limit }
    }

    /// For a command that a person or an agent has asked for, and can interrupt.
    pub fn unhurried() -> Self {
        Self::lasting(Duration::from_secs(3600))
    }

    pub fn check_time(self) -> Result<(), Unanswered> {
        if Instant::now() < self.deadline { Ok(()) } else { Err(Unanswered::TooSlow) }
    }

    pub fn ask(self, top: &Path, arguments: &[&str]) -> Result<String, Unanswered> {
        let answer = self.exchange(in_work_tree(top).args(arguments), Vec::new())?;
        Ok(String::from_utf8_lossy(&answer).into_owned())
    }

    /// For a command that reads the work tree's files. git would pass them through the programs that `.gitattributes`
    /// chooses, so each of those is turned off.
    pub(super) fn ask_without_filters(self, top: &Path, arguments: &[&str]) -> Result<Vec<u8>, Unanswered> {
        let settings = self.ask(top, &["config", "--list", "--name-only", "-z"])?;
        if settings.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Unanswered::Failed);
        }
        let mut git = in_work_tree(top);
        for setting in settings.split_terminator('\0').filter(|setting| setting.starts_with("filter.")) {
            // `-c` would split a filter's name that has `=` in it.
            if setting.contains('=') {
                git.arg(format!("--config-env={setting}={EMPTY}")).env(EMPTY, "");
            } else {
                git.args(["-c", &format!("{setting}=")]);
            }
        }
        self.exchange(git.args(arguments), Vec::new())
    }

    /// For a command whose failure means "no".
    pub(super) fn succeeds(self, top: &Path, arguments: &[&str]) -> Result<bool, Unanswered> {
        Ok(unless_failed(self.ask(top, arguments))?.is_some())
    }

    /// The same as [`ask`](Self::ask) with no terminal, which ssh would otherwise open for a prompt.
    pub fn ask_remote(self, top: &Path, arguments: &[&str]) -> Result<String, Unanswered> {
        let answer = self.answer(without_terminal(in_work_tree(top).args(arguments)), Vec::new())?;
        Ok(String::from_utf8_lossy(&answer).into_owned())
    }

    /// Gives `input` to a command that was made by [`in_work_tree`].
    pub(super) fn exchange(self, git: &mut Command, input: Vec<u8>) -> Result<Vec<u8>, Unanswered> {
        self.answer(in_own_group(git), input)
    }

    fn answer(self, git: &mut Command, input: Vec<u8>) -> Result<Vec<u8>, Unanswered> {
        let left = self.deadline.checked_duration_since(Instant::now()).ok_or(Unanswered::TooSlow)?;
        git.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = git.spawn().map_err(|_| Unanswered::Failed)?;
        if let Some(mut pipe) = child.stdin.take() {
            std::thread::spawn(move || pipe.write_all(&input));
        }
        let group = child.id();
        let Some(answer) = within(left, move || read_answer(child)) else {
            kill_group(group);
            return Err(Unanswered::TooSlow);
        };
        answer
    }
}

/// For a question to which a failure is an answer.
pub fn unless_failed<T>(answer: Result<T, Unanswered>) -> Result<Option<T>, Unanswered> {
    match answer {
        Ok(answer) => Ok(Some(answer)),
        Err(Unanswered::Failed) => Ok(None),
        Err(Unanswered::TooSlow) => Err(Unanswered::TooSlow),
    }
}

fn read_answer(mut git: Child) -> Result<Vec<u8>, Unanswered> {
    let pipe = git.stdout.take().ok_or(Unanswered::Failed)?;
    let mut output = Vec::new();
    // Closing the pipe ends a git that has more to say.
    let read = pipe.take(OUTPUT_BYTES).read_to_end(&mut output);
    let is_whole = read.is_ok_and(|size| (size as u64) < OUTPUT_BYTES);
    let status = git.wait().map_err(|_| Unanswered::Failed)?;
    if status.success() && is_whole { Ok(output) } else { Err(Unanswered::Failed) }
}

pub(super) fn in_work_tree(top: &Path) -> Command {
    let mut git = super::command::git();
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    git.arg("-C").arg(top).envs(NO_PROMPTS).env("GIT_NO_LAZY_FETCH", "1");
    git.stdout(Stdio::piped()).stderr(Stdio::null());
    git
}
