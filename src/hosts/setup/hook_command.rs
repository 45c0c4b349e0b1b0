//! The command line that runs a hook. It is committed, so it also runs for teammates who have no crumbfs. There it
//! must succeed and print nothing, in whichever shell the host uses on their system.

use crate::hosts::waking::WAKE_HOOK;

/// What every hook command of ours contains.
pub const HOOK_MARK: &str = "crumbfs hook ";

/// What stands around `crumbfs hook WORDS`.
pub struct Wrapper {
    before: &'static str,
    after: &'static str,
}

/// A key of a hook's entry that holds a command line.
pub struct CommandKey {
    pub key: &'static str,
    pub wrapper: Wrapper,
}

/// For a host that uses `sh` or PowerShell. `${null-/dev/null}` discards in both. `sh` never reaches the `trap`, which
/// PowerShell applies to the whole line.
pub const SH_OR_POWERSHELL: Wrapper =
    Wrapper { before: "", after: " 2>${null-/dev/null}; exit 0; trap {continue}" };
/// The same, but `sh` passes on exit code 2, and no other.
pub const KEEPING_EXIT_CODE_2: Wrapper =
    Wrapper { before: "", after: " 2>${null-/dev/null}; exit ${null-$((($?==2)*2))}; trap {continue}" };
pub const POSIX_SHELL: Wrapper = Wrapper { before: "", after: " 2>/dev/null; exit 0" };
pub const WINDOWS_SHELL: Wrapper = Wrapper { before: "cmd /d /c \"", after: " 2>nul & exit 0\"" };
/// For a host that adds to the line, and wants JSON from every hook. git runs an alias in `sh` on every system.
pub const SINGLE_COMMAND: Wrapper =
    Wrapper { before: "git -c 'alias.crumbfs=!", after: " 2>/dev/null || echo {}' crumbfs" };
/// Setup replaces these where it finds them.
const OUTDATED: [Wrapper; 2] = [Wrapper { before: "", after: "" }, Wrapper { before: "", after: "; exit 0" }];

impl Wrapper {
    pub fn around(&self, words: &str) -> String {
        format!("{}{HOOK_MARK}{words}{}", self.before, self.after)
    }

    fn words_in<'c>(&self, command: &'c str) -> Option<&'c str> {
        let words = command.strip_prefix(self.before)?.strip_prefix(HOOK_MARK)?.strip_suffix(self.after)?;
        words.chars().all(|letter| matches!(letter, 'a'..='z' | ' ' | '-')).then_some(words)
    }
}

/// The words after `crumbfs hook`, if setup wrote this command. One that the user has wrapped or added to is theirs.
pub fn words_in(command: &str) -> Option<&str> {
    let current = [SH_OR_POWERSHELL, KEEPING_EXIT_CODE_2, POSIX_SHELL, SINGLE_COMMAND];
    current.iter().chain(&OUTDATED).find_map(|wrapper| wrapper.words_in(command))
}

/// A waiter shares its event with another of our hooks.
pub fn starts_waiter(command: &str) -> bool {
    command.contains(&format!("{HOOK_MARK}{WAKE_HOOK} "))
}
