//! Splitting a shell script into words and operators, just far enough to find its pipelines.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'s> {
    /// With its quotes.
    Word(&'s str),
    Pipe,
    /// `;`, `&`, `&&`, `||`, or the end of a line or of the script.
    Separator,
    Open,
    Close,
}

/// A token, and where it stands.
pub type PlacedToken<'s> = (Token<'s>, Range<usize>);

/// It leaves out what is no command: comments, here-documents, and the patterns of a `case`.
pub fn tokens(script: &str) -> Vec<PlacedToken<'_>> {
    let mut tokens: Vec<PlacedToken> = Vec::new();
    let mut document_ends: Vec<&str> = Vec::new();
    let mut is_in_patterns = false;
    let mut at = 0;
    while let Some(rest) = script.get(at..).filter(|rest| !rest.is_empty()) {
        let (token, length) = first_token(rest);
        let place = at..at + length;
        at += length;
        if rest.starts_with('\n') {
            for end in document_ends.drain(..) {
                at += document_length(&script[at..], end);
            }
        }
        let Some(token) = token else { continue };
        if let Some(end) = document_end(token, &script[at..]) {
            document_ends.push(end);
        }
        let previous = |back: usize| tokens.iter().rev().nth(back).map(|(token, _)| *token);
        match token {
            Token::Word("esac") => is_in_patterns = false,
            _ if is_in_patterns => {
                is_in_patterns = token != Token::Close;
                continue;
            }
            // A pipeline goes on after a line that ends in its pipe.
            Token::Separator if previous(0) == Some(Token::Pipe) => continue,
            Token::Word("in") if previous(1) == Some(Token::Word("case")) => {
                is_in_patterns = true;
                tokens.push((Token::Separator, place));
                continue;
            }
            _ => is_in_patterns = rest.starts_with(";;"),
        }
        tokens.push((token, place));
    }
    tokens.push((Token::Separator, script.len()..script.len()));
    tokens
}

/// With its length. There is none for a space or a comment.
fn first_token(rest: &str) -> (Option<Token<'_>>, usize) {
    match rest.as_bytes() {
        [b' ' | b'\t' | b'\r', ..] => (None, 1),
        [b'\\', b'\n', ..] => (None, 2),
        [b'#', ..] => (None, rest.find('\n').unwrap_or(rest.len())),
        [b'|', b'|', ..] | [b'&', b'&', ..] | [b';', b';', ..] => (Some(Token::Separator), 2),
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
    }
}

/// The line that ends a here-document, if this token begins one.
fn document_end<'s>(token: Token<'s>, after: &'s str) -> Option<&'s str> {
    let Token::Word(word) = token else { return None };
    let (before, name) = word.split_once("<<")?;
    if before.contains(['\'', '"']) || name.starts_with('<') {
        return None;
    }
    let name = match name.trim_start_matches('-') {
        "" => after.split_whitespace().next()?,
        joined => joined,
    };
    Some(name.trim_matches(['\'', '"', '\\']))
}

/// With no line that ends it, `<<` was a shift.
fn document_length(rest: &str, end: &str) -> usize {
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        length += line.len();
        if line.trim() == end {
            return length;
        }
    }
    0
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
