//! Splitting text into commands and words, roughly as a shell does.
//!
//! The text may be a sentence, or cut short, so nothing is an error. Words stay slices of the text.

#[derive(Default)]
pub struct ShellCommand<'a> {
    /// With their quotes.
    pub words: Vec<&'a str>,
    /// Whether its output goes to the next command.
    pub is_piped: bool,
}

pub fn commands(text: &str) -> Vec<ShellCommand<'_>> {
    let mut commands = Vec::new();
    let mut command = ShellCommand::default();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if rest.starts_with("\\\n") {
            length = 2;
        } else if ";&|\n()`".contains(first) {
            command.is_piped = first == '|' && !rest.starts_with("||");
            if !command.words.is_empty() {
                commands.push(std::mem::take(&mut command));
            }
        } else if !first.is_ascii_whitespace() {
            length = word_length(rest.as_bytes());
            command.words.push(&rest[..length]);
        }
        rest = &rest[length..];
    }
    commands.push(command);
    commands
}

fn word_length(text: &[u8]) -> usize {
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let is_apostrophe = at > 0 && text[at - 1].is_ascii_alphabetic() && text[0] != b'-';
        match byte {
            b'\\' => at += 1,
            b'\'' if is_apostrophe => {}
            b'\'' | b'"' => at += quoted_length(&text[at + 1..], byte),
            b';' | b'&' | b'|' | b')' | b'`' => break,
            _ if byte.is_ascii_whitespace() => break,
            _ => {}
        }
        at += 1;
    }
    at.min(text.len())
}

/// Counts the closing quote. A quote that is never closed takes the rest.
fn quoted_length(text: &[u8], quote: u8) -> usize {
    let mut at = 0;
    while at < text.len() && text[at] != quote {
        at += if text[at] == b'\\' && quote == b'"' { 2 } else { 1 };
    }
    at + 1
}

pub fn unquoted(word: &str) -> &str {
    for quote in ["\\\"", "\"", "'"] {
        if let Some(inside) = word.strip_prefix(quote) {
            return inside.strip_suffix(quote).unwrap_or(inside);
        }
    }
    word
}
