//! Escapes and markup whose letters would hide the start or the end of a token.

/// The text with spaces in their place, so that all else stays where it was.
pub fn blanked(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(letter) = rest.chars().next() {
        let is_after_word = result.ends_with(|last: char| last.is_ascii_alphanumeric());
        match escape_length(rest.as_bytes(), is_after_word) {
            Some(length) => result.extend(std::iter::repeat_n(' ', length)),
            None => result.push(letter),
        }
        rest = &text[result.len()..];
    }
    result
}

fn escape_length(rest: &[u8], is_after_word: bool) -> Option<usize> {
    let is_hex = |digits: &[&u8]| digits.iter().all(|digit| digit.is_ascii_hexdigit());
    match rest {
        [b'\\', b'n' | b'r' | b't', ..] => Some(2),
        [b'\\', b'u', a, b, c, d, ..] if is_hex(&[a, b, c, d]) => Some(6),
        [b'%', a, b, ..] if is_hex(&[a, b]) => Some(3),
        // A terminal's colour, however its first character is spelt.
        [b'[', after @ ..] => {
            let numbers = after.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
            matches!(after.get(numbers), Some(b'm' | b'K')).then_some(numbers + 2)
        }
        // Markdown's emphasis.
        [b'_', after @ ..] if !is_after_word || !after.first().is_some_and(u8::is_ascii_alphanumeric) => {
            Some(1)
        }
        _ => None,
    }
}
