//! Asking git questions with no one there to answer a prompt or to wait. It may run outside the sandbox of
//! whoever asks, so it runs no hook or filter, takes no lock and fetches nothing.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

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
/// Any further output is dropped.
pub(super) const OUTPUT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unanswered {
    TooSlow,
    Failed,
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

    pub fn ask(self, top: &Path, arguments: &[&str]) -> Result<String, Unanswered> {
        self.answer(in_own_group(in_work_tree(top).args(arguments)))
    }

    /// For a command that reads the work tree's files. git would pass them through the programs that `.gitattributes`
    /// chooses, so each of those is turned off.
    pub(super) fn ask_without_filters(self, top: &Path, arguments: &[&str]) -> Result<String, Unanswered> {
        let settings = self.ask(top, &["config", "--list", "--name-only", "-z"])?;
        if settings.len() >= OUTPUT_BYTES || settings.contains(char::REPLACEMENT_CHARACTER) {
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
        self.answer(in_own_group(git.args(arguments)))
    }

    /// For a command whose failure means "no".
    pub(super) fn succeeds(self, top: &Path, arguments: &[&str]) -> Result<bool, Unanswered> {
        match self.ask(top, arguments) {
            Ok(_) => Ok(true),
            Err(Unanswered::Failed) => Ok(false),
            Err(Unanswered::TooSlow) => Err(Unanswered::TooSlow),
        }
    }

    /// The same as [`ask`](Self::ask) with no terminal, which ssh would otherwise open for a prompt.
    pub fn ask_remote(self, top: &Path, arguments: &[&str]) -> Result<String, Unanswered> {
        self.answer(without_terminal(in_work_tree(top).args(arguments)))
    }

    fn answer(self, git: &mut Command) -> Result<String, Unanswered> {
        let left = self.deadline.checked_duration_since(Instant::now()).ok_or(Unanswered::TooSlow)?;
        let child = git.spawn().map_err(|_| Unanswered::Failed)?;
        let group = child.id();
        let Some(answer) = within(left, move || read_answer(child)) else {
            kill_group(group);
            return Err(Unanswered::TooSlow);
        };
        answer
    }
}

fn read_answer(mut git: Child) -> Result<String, Unanswered> {
    let pipe = git.stdout.take().ok_or(Unanswered::Failed)?;
    let mut output = Vec::new();
    // Closing the pipe ends a git that has more to say.
    let read = pipe.take(OUTPUT_BYTES as u64).read_to_end(&mut output);
    let is_full = read.is_ok_and(|size| size == OUTPUT_BYTES);
    let status = git.wait().map_err(|_| Unanswered::Failed)?;
    if !status.success() && !is_full {
        return Err(Unanswered::Failed);
    }
    Ok(String::from_utf8_lossy(&output).into_owned())
}

fn in_work_tree(top: &Path) -> Command {
    let mut git = super::command::git();
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    git.arg("-C").arg(top).envs(NO_PROMPTS).env("GIT_NO_LAZY_FETCH", "1");
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    git
}
