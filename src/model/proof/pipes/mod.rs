//! The pipes in a `verify` command.
//!
//! It runs with bash's `pipefail`, so that `cargo test | tail` fails when the tests do. That alone would misjudge a
//! pipeline that ends in `grep`, so each of those is rewritten to call the functions in `judging.bash`.

use std::ops::Range;

use crate::model::shell_tokens::{PlacedToken, Token, tokens};
use crate::model::text;

/// The exit code of a command that SIGPIPE has ended, and of a run that proves nothing for that reason.
pub const CUT_OFF: u8 = 141;

const FUNCTIONS: &str = include_str!("judging.bash");

/// A pipeline, as far as it has been read.
#[derive(Clone, Copy)]
struct ShellPipeline {
    start: usize,
    /// Where its last command begins, if that is a `grep` after a pipe.
    grep: Option<usize>,
}

pub fn has_pipe(script: &str) -> bool {
    let tokens = tokens(script);
    tokens.iter().any(|(token, _)| *token == Token::Pipe)
        || evaluated(&tokens).any(|(inner, _)| has_pipe(&inner))
}

/// The script to give to a bash that has `pipefail` on. Its lines keep their numbers.
pub fn for_bash(script: &str) -> String {
    let rewritten = with_greps_judged(script);
    if rewritten == script {
        return rewritten;
    }
    let functions =
        FUNCTIONS.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    format!("{} {rewritten}", text::join(functions, " "))
}

fn with_greps_judged(script: &str) -> String {
    let tokens = tokens(script);
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (whole, grep) in pipelines_into_grep(&tokens) {
        if is_status_ignored(&script[whole.end..]) {
            continue;
        }
        edits.push((whole.start..whole.start, "{ ".to_owned()));
        edits.push((grep..grep, "{ ".to_owned()));
        let ending = r#" && crumbfs_drain; } || crumbfs_judge "${PIPESTATUS[@]}"; }"#;
        edits.push((whole.end..whole.end, ending.to_owned()));
    }
    for (inner, place) in evaluated(&tokens) {
        let rewritten = with_greps_judged(&inner);
        if rewritten != inner {
            edits.push((place, text::shell_word(&rewritten).into_owned()));
        }
    }
    edits.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
    let mut rewritten = script.to_owned();
    for (place, new) in edits {
        rewritten.replace_range(place, &new);
    }
    rewritten
}

/// Whether `|| true` follows, so that nothing depends on a pipeline's exit code.
fn is_status_ignored(after: &str) -> bool {
    let otherwise = after.trim_start().strip_prefix("||").unwrap_or_default();
    let mut words =
        otherwise.trim_start().split(|letter: char| letter.is_whitespace() || ";&)".contains(letter));
    matches!(words.next(), Some("true" | ":"))
}

/// Each script that is given to `eval` in single quotes, or as [`text::shell_word`] quotes it, and where it stands.
fn evaluated<'t>(tokens: &'t [PlacedToken]) -> impl Iterator<Item = (String, Range<usize>)> + 't {
    tokens.windows(2).filter_map(|pair| match pair {
        [(Token::Word("eval"), _), (Token::Word(word), place)] => {
            let inner = shlex::split(word)?.pop()?;
            let is_literal = text::shell_word(&inner) == *word || *word == format!("'{inner}'");
            is_literal.then(|| (inner, place.clone()))
        }
        _ => None,
    })
}

/// Where each pipeline stands that ends in a `grep`, and where that `grep` begins.
fn pipelines_into_grep(tokens: &[PlacedToken]) -> Vec<(Range<usize>, usize)> {
    let mut found = Vec::new();
    let mut current: Option<ShellPipeline> = None;
    // The pipelines that the current one is nested in.
    let mut outer: Vec<ShellPipeline> = Vec::new();
    let mut expects_command = true;
    let (mut previous, mut previous_end) = (Token::Separator, 0);
    for (index, (token, place)) in tokens.iter().enumerate() {
        if let (Token::Separator | Token::Close, Some(ShellPipeline { start, grep: Some(grep) })) =
            (token, current)
        {
            found.push((start..previous_end, grep));
        }
        let so_far = current.unwrap_or(ShellPipeline { start: place.start, grep: None });
        current = match token {
            Token::Separator => None,
            Token::Pipe => Some(ShellPipeline { grep: start_of_grep(&tokens[index + 1..]), ..so_far }),
            Token::Word("!" | "time" | "then" | "elif" | "else" | "do") if expects_command => None,
            Token::Word("}" | "fi" | "done" | "esac") if expects_command => outer.pop(),
            Token::Close => outer.pop(),
            Token::Word("{" | "if" | "while" | "until" | "for" | "case") if expects_command => {
                outer.push(so_far);
                None
            }
            Token::Open => {
                outer.push(so_far);
                None
            }
            Token::Word(_) => Some(so_far),
        };
        // `name()` is followed by the function's body.
        let ends_function_name = *token == Token::Close && previous == Token::Open;
        expects_command = current.is_none() || *token == Token::Pipe || ends_function_name;
        previous = *token;
        previous_end = place.end;
    }
    found
}

/// Where the command of these tokens begins, if it is a `grep`.
fn start_of_grep(command: &[PlacedToken]) -> Option<usize> {
    let is_assignment = |token: &Token| matches!(token, Token::Word(word) if word.contains('='));
    let (Token::Word(program), _) = command.iter().find(|(token, _)| !is_assignment(token))? else {
        return None;
    };
    let is_grep = matches!(program.rsplit('/').next(), Some("grep" | "egrep" | "fgrep" | "rg"));
    command.first().filter(|_| is_grep).map(|(_, place)| place.start)
}
