//! The pipes in a `verify` command.
//!
//! It runs with bash's `pipefail`, so that `cargo test | tail` fails when the tests do. But `grep -q` leaves at its
//! first match, and the command before it then dies of SIGPIPE. That is no failure, so such pipelines are rewritten.

use std::ops::Range;

use super::text;

/// The exit code of a command that SIGPIPE has ended.
pub const CUT_OFF: u8 = 141;

/// A shell function. Its arguments are the exit codes of the commands before a `grep -q`, and it returns theirs as a
/// whole. It excuses a SIGPIPE unless a later one of them left early by itself, as `head` does.
const EXCUSE: &str = "crumbfs_excuse() { local each code=0 cut=0; for each; do case $each in \
    141) cut=141;; 0) [ $code != 0 ] || code=$cut;; *) code=$each;; esac; done; return $code; }; ";
const CALL_EXCUSE: &str = r#"|| crumbfs_excuse "${PIPESTATUS[@]}""#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token<'s> {
    /// With its quotes.
    Word(&'s str),
    Pipe,
    /// `;`, `&`, `&&`, `||` or a line's end.
    Separator,
    Open,
    Close,
}

type Placed<'s> = (Token<'s>, Range<usize>);

/// A pipeline, as far as it has been read.
#[derive(Clone, Copy)]
struct Pipeline {
    start: usize,
    has_pipe: bool,
}

pub fn has_pipe(script: &str) -> bool {
    let tokens = tokens(script);
    tokens.iter().any(|(token, _)| *token == Token::Pipe)
        || evaluated(&tokens).any(|(inner, _)| has_pipe(&inner))
}

/// The script to give to a bash that has `pipefail` on.
pub fn for_bash(script: &str) -> String {
    let rewritten = with_excuses(script);
    if rewritten == script { rewritten } else { format!("{EXCUSE}{rewritten}") }
}

fn with_excuses(script: &str) -> String {
    let tokens = tokens(script);
    // A here-document and the patterns of a `case` are not commands. Left as it is, the script cannot pass wrongly.
    if tokens
        .iter()
        .any(|(token, _)| matches!(token, Token::Word(word) if *word == "case" || is_here_document(word)))
    {
        return script.to_owned();
    }
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (writers, end) in writers_before_grep(&tokens) {
        // A lone builtin needs a shell of its own, because SIGPIPE ends the shell that runs it.
        let (open, close) = if writers.has_pipe { ("", "") } else { ("( ", " )") };
        edits.push((writers.start..writers.start, format!("{{ {open}")));
        edits.push((end..end, format!("{close} {CALL_EXCUSE}; }} ")));
    }
    for (inner, place) in evaluated(&tokens) {
        let rewritten = with_excuses(&inner);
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

fn is_here_document(word: &str) -> bool {
    word.split(['\'', '"']).next().is_some_and(|bare| bare.contains("<<") && !bare.contains("<<<"))
}

/// Each script that is given to `eval` in single quotes, or as [`text::shell_word`] quotes it, and where it stands.
fn evaluated<'t>(tokens: &'t [Placed]) -> impl Iterator<Item = (String, Range<usize>)> + 't {
    tokens.windows(2).filter_map(|pair| match pair {
        [(Token::Word("eval"), _), (Token::Word(word), place)] => {
            let inner = shlex::split(word)?.pop()?;
            let is_literal = text::shell_word(&inner) == *word || *word == format!("'{inner}'");
            is_literal.then(|| (inner, place.clone()))
        }
        _ => None,
    })
}

/// For each `grep` that leaves at a match, the part of its pipeline that comes before it, and where that ends.
fn writers_before_grep(tokens: &[Placed]) -> Vec<(Pipeline, usize)> {
    let mut found = Vec::new();
    let mut current: Option<Pipeline> = None;
    // The pipelines that the current one is nested in.
    let mut outer: Vec<Pipeline> = Vec::new();
    let mut expects_command = true;
    let mut previous = Token::Separator;
    for (index, (token, place)) in tokens.iter().enumerate() {
        let so_far = current.unwrap_or(Pipeline { start: place.start, has_pipe: false });
        current = match token {
            // A pipeline goes on after a line that ends in its pipe.
            Token::Separator if previous == Token::Pipe => continue,
            Token::Separator => None,
            Token::Pipe => {
                if leaves_at_a_match(&tokens[index + 1..]) {
                    found.push((so_far, place.start));
                }
                Some(Pipeline { has_pipe: true, ..so_far })
            }
            Token::Word("!" | "time" | "then" | "elif" | "else" | "do") if expects_command => None,
            Token::Word("}" | "fi" | "done") if expects_command => outer.pop(),
            Token::Close => outer.pop(),
            Token::Word("{" | "if" | "while" | "until" | "for") if expects_command => {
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
    }
    found
}

/// Whether the command that begins with these tokens is such a `grep`.
fn leaves_at_a_match(tokens: &[Placed]) -> bool {
    let command = tokens.iter().skip_while(|(token, _)| *token == Token::Separator);
    let mut words =
        command.map_while(|(token, _)| if let Token::Word(word) = token { Some(*word) } else { None });
    let program = words.find(|word| !word.contains('=')).and_then(|path| path.rsplit('/').next());
    let is_early_flag = |word: &str| match word.strip_prefix("--") {
        Some(long) => ["quiet", "silent", "max-count"].iter().any(|flag| long.starts_with(flag)),
        None => word.starts_with('-') && word.contains(['q', 'l', 'm']),
    };
    matches!(program, Some("grep" | "egrep" | "fgrep" | "rg")) && words.any(is_early_flag)
}

fn tokens(script: &str) -> Vec<Placed<'_>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while let Some(rest) = script.get(at..).filter(|rest| !rest.is_empty()) {
        let (token, length) = match rest.as_bytes() {
            [b' ' | b'\t' | b'\r', ..] => (None, 1),
            [b'\\', b'\n', ..] => (None, 2),
            [b'#', ..] => (None, rest.find('\n').unwrap_or(rest.len())),
            [b'|', b'|', ..] | [b'&', b'&', ..] => (Some(Token::Separator), 2),
            [b'|', b'&', ..] => (Some(Token::Pipe), 2),
            [b'|', ..] => (Some(Token::Pipe), 1),
            [b';' | b'\n', ..] => (Some(Token::Separator), 1),
            [b'&', ..] if !rest.starts_with("&>") => (Some(Token::Separator), 1),
            [b'(', ..] => (Some(Token::Open), 1),
            [b')', ..] => (Some(Token::Close), 1),
            _ => {
                let length = word_length(rest);
                (Some(Token::Word(&rest[..length])), length)
            }
        };
        tokens.extend(token.map(|token| (token, at..at + length)));
        at += length;
    }
    tokens
}

/// The first character always belongs to the word.
fn word_length(rest: &str) -> usize {
    let mut quote = None;
    let mut is_escaped = false;
    let mut previous = ' ';
    for (at, letter) in rest.char_indices() {
        let is_redirection = matches!((previous, letter), ('>' | '<', '&') | ('>', '|'));
        match (quote, letter) {
            _ if is_escaped => is_escaped = false,
            (Some(open), _) if letter == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => is_escaped = true,
            (Some(_), _) => {}
            (None, '\'' | '"' | '`') => quote = Some(letter),
            (None, '{') if previous == '$' => quote = Some('}'),
            (None, _) if at > 0 && !is_redirection && " \t\r\n|&;()".contains(letter) => return at,
            (None, _) => {}
        }
        previous = letter;
    }
    rest.len()
}
