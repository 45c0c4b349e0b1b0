//! The command line that runs a hook. It is committed, so it also runs for teammates who have no crumbfs. There it
//! must succeed and print nothing, in whichever shell the host uses on their system.

use super::Host;

/// What every hook command of ours contains.
pub const HOOK_MARK: &str = "crumbfs hook ";

/// What stands around `crumbfs hook WORDS`.
struct Wrapper {
    before: &'static str,
    after: &'static str,
}

/// For a host that uses `sh` or PowerShell. `${null-/dev/null}` discards in both. `sh` never reaches the `trap`, which
/// PowerShell applies to the whole line.
const SH_OR_POWERSHELL: Wrapper =
    Wrapper { before: "", after: " 2>${null-/dev/null}; exit 0; trap {continue}" };
const POSIX_SHELL: Wrapper = Wrapper { before: "", after: " 2>/dev/null; exit 0" };
const WINDOWS_SHELL: Wrapper = Wrapper { before: "cmd /d /c \"", after: " 2>nul & exit 0\"" };
/// Cursor puts a here-document after the line, or on Windows a pipe before it, so the line must be a single command.
/// git runs an alias in `sh` on every system. Cursor may block a call whose hook prints no JSON.
const SINGLE_COMMAND: Wrapper =
    Wrapper { before: "git -c 'alias.crumbfs=!", after: " 2>/dev/null || echo {}' crumbfs" };
/// Setup replaces these where it finds them.
const OUTDATED: [Wrapper; 2] = [Wrapper { before: "", after: "" }, Wrapper { before: "", after: "; exit 0" }];

impl Wrapper {
    fn around(&self, words: &str) -> String {
        format!("{}{HOOK_MARK}{words}{}", self.before, self.after)
    }

    fn words_in<'c>(&self, command: &'c str) -> Option<&'c str> {
        let words = command.strip_prefix(self.before)?.strip_prefix(HOOK_MARK)?.strip_suffix(self.after)?;
        words.chars().all(|letter| matches!(letter, 'a'..='z' | ' ' | '-')).then_some(words)
    }
}

/// The keys of a hook's entry that hold a command line, each with its line.
pub fn lines(host: Host, words: &str) -> Vec<(&'static str, String)> {
    match host {
        Host::Codex => {
            vec![("command", POSIX_SHELL.around(words)), ("commandWindows", WINDOWS_SHELL.around(words))]
        }
        Host::Cursor => vec![("command", SINGLE_COMMAND.around(words))],
        _ => vec![("command", SH_OR_POWERSHELL.around(words))],
    }
}

/// The words after `crumbfs hook`, if setup wrote this command. One that the user has wrapped or added to is theirs.
pub fn words_in(command: &str) -> Option<&str> {
    let current = [SH_OR_POWERSHELL, POSIX_SHELL, SINGLE_COMMAND];
    current.iter().chain(&OUTDATED).find_map(|wrapper| wrapper.words_in(command))
}
