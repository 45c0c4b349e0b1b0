//! Reading text in the forms that people save it in, and displaying it safely.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use super::{Kind, Result};

pub const BOM: char = '\u{feff}';

/// Text that must be UTF-8, such as a definition or a field.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    let refuse = |cause: String| Kind::Invalid.because(cause, "save the file as UTF-8");
    let text = str::from_utf8(bytes).map_err(|e| refuse(format!("byte {} is not UTF-8", e.valid_up_to())))?;
    match text.find('\0') {
        Some(at) => Err(refuse(format!("byte {at} is NUL, as in UTF-16 or a binary file"))),
        None => Ok(text),
    }
}

/// Decodes UTF-8, or UTF-16 that has a byte-order mark. The mark is dropped, and what is malformed becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _, _) = UTF_8.decode(bytes);
    text
}

/// Whether [`decode`] loses nothing. A replacement character in its result may have been there all along.
pub fn is_decodable(bytes: &[u8]) -> bool {
    let (_, _, is_malformed) = UTF_8.decode(bytes);
    !is_malformed
}

pub fn is_blank(bytes: &[u8]) -> bool {
    trim(&decode(bytes)).is_empty()
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == BOM || c == '\u{200b}')
}

/// Lines with their endings, which may be LF, CRLF or a lone CR.
pub fn raw_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.find(['\n', '\r']) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let (line, rest) = text.split_at(end);
        text = rest;
        (!line.is_empty()).then_some(line)
    })
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    raw_lines(text).map(|line| line.trim_end_matches(['\n', '\r']))
}

/// A word without its case and separators, so that `In Progress` is `in_progress`.
pub fn normalize(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a character can end a line, control a terminal, reorder what is shown, or carry text that only a model sees.
pub fn is_unsafe(c: char) -> bool {
    let is_invisible = matches!(c, '\u{e0000}'..='\u{e0fff}');
    let is_layout = matches!(c, '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || is_layout || is_invisible
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> Cow<'_, str> {
    let is_plain_ascii = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain_ascii || !text.contains(|c| is_unsafe(c) && !keep(c)) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            c if !is_unsafe(c) || keep(c) => shown.push(c),
            '\t' => shown.push(' '),
            c => shown.extend(c.escape_default()),
        }
    }
    Cow::Owned(shown)
}

/// Users' text as part of one line: it can neither end the line nor control a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// Users' text for a terminal, keeping its lines and tabs.
pub fn printable(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), |c| c == '\n' || c == '\t').into_owned()
}

/// At most `limit` bytes of the text, and `…` if there was more.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let end = (0..=limit).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    Cow::Owned(format!("{}…", &text[..end]))
}

/// At most the last `limit` bytes of the text. It begins with a whole line if it can, or else a whole word.
pub fn tail(text: &str, limit: usize) -> &str {
    let Some(start) = text.len().checked_sub(limit).filter(|start| *start > 0) else { return text };
    let end = (start..text.len()).find_map(|at| text.get(at..)).unwrap_or_default();
    end.split_once('\n').or(end.split_once(' ')).map_or(end, |(_, rest)| rest)
}

/// At most `limit` bytes of the text, from its start and its end, and ` […] ` in place of the rest.
pub fn both_ends(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let start = shorten(text, limit / 2);
    let end = (text.len() - limit / 2..text.len()).find_map(|at| text.get(at..)).unwrap_or_default();
    Cow::Owned(format!("{} […] {end}", start.trim_end_matches('…')))
}

/// Users' text inside a message.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", one_line(&shorten(trim(text), 80)))
}

/// Text that may come from anyone, inside a sentence that a model reads. Nothing in it can close its quotes.
pub fn cite(text: &str, limit: usize) -> String {
    let inside = shorten(trim(text), limit).replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", one_line(&inside))
}

/// The name of an agent or a machine. One that could pass for a sentence is [cited](cite).
pub fn as_name(name: &str) -> String {
    as_word(name, 32, "-_.@")
}

/// The same for a path or a branch.
pub fn as_place(place: &str) -> String {
    as_word(place, 200, "-_.@+~:/\\")
}

fn as_word(word: &str, limit: usize, signs: &str) -> String {
    let is_plain = word.len() <= limit && word.chars().all(|c| c.is_alphanumeric() || signs.contains(c));
    if is_plain { word.to_owned() } else { cite(word, 200) }
}

/// Lower-case words joined by hyphens, for a file's name.
pub fn slug(text: &str, limit: usize) -> String {
    let mut slug = String::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let word = word.to_lowercase();
        if slug.is_empty() {
            slug = shorten(&word, limit).trim_end_matches('…').to_owned();
        } else if slug.len() + 1 + word.len() <= limit {
            slug = format!("{slug}-{word}");
        } else {
            break;
        }
    }
    slug
}

/// `1 task`, `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn join<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The text with a final newline, unless it is empty.
pub fn ended(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

/// One word of a shell command, quoted if it needs to be.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}

pub fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// FNV-1a, which unlike the standard library's hash is the same in every release.
pub fn fingerprint(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes
        .into_iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
