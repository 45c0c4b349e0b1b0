//! Each host's own means of starting a turn in an idle session.

/// The word after `crumbfs hook` that starts a waiter.
pub const WAKE_HOOK: &str = "wake";
/// The hook that follows this prompt tells the rest, as it does any news.
pub const WAKE_PROMPT: &str = "A person has replied to your question or your request for a review. crumbfs tells you more \
    with this message, and `crumbfs resume` has it too. Carry on as the reply says.";

#[derive(Clone, Copy)]
pub enum Waking {
    /// The host starts the waiter itself. That prints the prompt, and ends with this code.
    ByExitCode(u8),
    /// The hook at a turn's end starts the waiter. That runs the command for a session's id and a prompt.
    ByCommand { program: &'static str, arguments: fn(&str, &str) -> Vec<String> },
}
