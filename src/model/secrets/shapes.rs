//! Secrets that their shape gives away: vendors' tokens and private keys.
//!
//! The `redact-secret` crate keeps the vendors' formats.

use std::ops::Range;
use std::sync::LazyLock;

use redact_secret::{BuiltInRegistry, Confidence, DefaultPolicy, DetectionSelection};

use super::parts::range_in;
use super::{escapes, looks, urls};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recognised {
    /// For a message, such as "a GitHub token".
    pub kind: String,
    /// The secret itself.
    pub range: Range<usize>,
}

/// The first two guess. The next two miss URLs of unlisted schemes, and keys that were cut short. The last
/// takes quadratic time on `eyJeyJ…`.
const UNUSED_DETECTORS: [&str; 5] =
    ["generic-token", "bearer-token", "connection-string", "private-key", "jwt"];
/// The crate is given no more at once, so that no input makes it slow or exceeds its limits.
const PIECE_BYTES: usize = 4096;

static VENDORS: LazyLock<Option<BuiltInRegistry>> = LazyLock::new(|| {
    let selection = DetectionSelection::exclude(UNUSED_DETECTORS);
    BuiltInRegistry::with_built_in().ok()?.with_detection(&selection).ok()
});

/// Starts of tokens that the crate lacks, or knows only at an exact length. The first that fits counts.
const MORE_STARTS: [(&str, &str); 7] = [
    ("sk-ant-", "an Anthropic token"),
    ("sk-", "an API key"),
    ("xoxb-", "a Slack token"),
    ("xoxp-", "a Slack token"),
    ("AGE-SECRET-KEY-1", "an age key"),
    ("tskey-", "a Tailscale key"),
    ("//hooks.slack.com/services/", "a Slack webhook"),
];
const SPELLINGS: &str = "API AWS DigitalOcean GitHub GitLab npm OAuth OpenAI PyPI SendGrid URI";
const SHORTEST_TOKEN: usize = 20;

/// Finds vendors' tokens, private keys and passwords in URLs, in the text's order. It does not guess.
pub fn recognise(text: &str) -> Vec<Recognised> {
    let mut found = Vec::new();
    let mut add = |kind: String, secret: &str| {
        if !is_example(secret) {
            found.push(Recognised { kind, range: range_in(text, secret) });
        }
    };
    for key in private_keys(text) {
        add("a private key".to_owned(), key);
    }
    // Most lines hold nothing that could be a token, and that is much faster to tell.
    for piece in pieces(text).filter(|piece| dense_runs(piece).next().is_some()) {
        let blanked = escapes::blanked(piece);
        for spelling in [piece].into_iter().chain((blanked != piece).then_some(blanked.as_str())) {
            for (kind, token) in tokens(spelling) {
                add(kind, &piece[range_in(spelling, token)]);
            }
        }
    }
    for password in urls::passwords(text) {
        add("a password in a URL".to_owned(), password);
    }
    found.sort_by_key(|secret| secret.range.start);
    found.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    found
}

/// What has such a shape but is not certain: random runs, short tokens, and the starts of private keys.
pub fn likely_secrets(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    for run in dense_runs(text).flat_map(|run| run.split('.')) {
        let before = &text[..range_in(text, run).start];
        let is_digest = ["sha256-", "sha384-", "sha512-"].iter().any(|start| run.starts_with(start))
            || ["SHA256:", "h1:"].iter().any(|label| before.ends_with(label));
        let is_public_key = run.starts_with("AAAA");
        if looks::is_random(run) && !is_digest && !is_public_key {
            secrets.push(run);
        }
    }
    for word in text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter)) {
        let starts = ["sk-ant-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "xoxp-"];
        if starts.iter().any(|start| word.starts_with(start) && word.len() >= start.len() + 8) {
            secrets.push(word);
        }
    }
    secrets.extend(key_bodies(text));
    secrets
}

/// The lines, with long ones cut between words where that is possible.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut lines = text.lines();
    let mut rest = "";
    std::iter::from_fn(move || {
        if rest.is_empty() {
            rest = lines.next()?;
        }
        let mut end = rest.len();
        if end > PIECE_BYTES {
            let gap = rest.as_bytes()[..PIECE_BYTES].iter().rposition(|byte| !is_in_token(*byte));
            end = gap.unwrap_or(PIECE_BYTES) + 1;
            while !rest.is_char_boundary(end) {
                end += 1;
            }
        }
        let piece = &rest[..end];
        rest = &rest[end..];
        Some(piece)
    })
}

fn is_in_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'/' | b'.' | b'~')
}

/// Long runs of the characters that tokens are made of, with several capitals or digits among them.
fn dense_runs(text: &str) -> impl Iterator<Item = &str> {
    let is_dense = |run: &&[u8]| {
        run.len() >= SHORTEST_TOKEN
            && run.iter().filter(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()).count() >= 4
    };
    text.as_bytes()
        .split(|byte| !is_in_token(*byte))
        .filter(is_dense)
        .filter_map(|run| str::from_utf8(run).ok())
}

/// Each token in a piece of text, with its kind.
fn tokens(piece: &str) -> Vec<(String, &str)> {
    let mut tokens = vendor_tokens(piece);
    let aws_key = aws_secret_key(piece).map(|key| ("an AWS secret key", key));
    let others = dense_runs(piece).filter_map(other_token).chain(aws_key);
    tokens.extend(others.map(|(kind, token)| (kind.to_owned(), token)));
    tokens
}

/// Each token that the crate is sure of, with its kind.
fn vendor_tokens(piece: &str) -> Vec<(String, &str)> {
    let mut tokens = Vec::new();
    let Some(vendors) = &*VENDORS else { return tokens };
    for finding in vendors.scan(piece, &DefaultPolicy).unwrap_or_default() {
        if finding.confidence() == Confidence::High
            && let Some(token) = piece.get(finding.range().start()..finding.range().end())
        {
            tokens.push((kind_of(finding.detector()), token));
        }
    }
    tokens
}

/// The token that a run is, with its kind, if it is one that the crate is not asked for or does not know.
fn other_token(run: &str) -> Option<(&'static str, &str)> {
    let run = run.trim_end_matches('.');
    if let [header, claims, signature] = run.splitn(3, '.').collect::<Vec<_>>()[..]
        && header.starts_with("eyJ")
        && claims.starts_with("eyJ")
        && signature.len() >= SHORTEST_TOKEN
    {
        return Some(("a JSON web token", run));
    }
    let (_, kind) = MORE_STARTS.iter().find(|(start, _)| run.starts_with(start))?;
    // Words with hyphens between them, such as `sk-learn-2-compatibility-suite`, have no such part.
    let is_body = |part: &str| part.len() >= SHORTEST_TOKEN && part.bytes().any(|byte| byte.is_ascii_digit());
    if run.split(['-', '/', '.']).any(is_body) { Some((kind, run)) } else { None }
}

/// It has no start of its own, so its name must give it away.
fn aws_secret_key(line: &str) -> Option<&str> {
    let (_, after) = ["SECRET_ACCESS_KEY", "secret_access_key", "ecretAccessKey"]
        .iter()
        .find_map(|name| line.split_once(name))?;
    dense_runs(after).next().filter(|run| run.len() >= 40)
}

/// Turns `github-token` into "a GitHub token".
fn kind_of(detector: &str) -> String {
    let mut words = Vec::new();
    for word in detector.split('-') {
        let spelling = SPELLINGS.split(' ').find(|spelling| spelling.eq_ignore_ascii_case(word));
        match spelling {
            Some(spelling) => words.push(spelling.to_owned()),
            None if words.is_empty() => {
                let (first, rest) = word.split_at_checked(1).unwrap_or_default();
                words.push(first.to_uppercase() + rest);
            }
            None => words.push(word.to_owned()),
        }
    }
    let starts_with_vowel = detector.starts_with(['a', 'e', 'i', 'o', 'u']) || detector.starts_with("npm");
    let article = if starts_with_vowel { "an" } else { "a" };
    format!("{article} {}", words.join(" "))
}

fn is_example(token: &str) -> bool {
    ["EXAMPLE", "example", "XXXXXXXX", "xxxxxxxx"].iter().any(|sign| token.contains(sign))
}

/// A sentence may quote a key's first line. Only a key goes on with base64.
fn private_keys(text: &str) -> impl Iterator<Item = &str> {
    key_bodies(text).filter(|body| {
        let start = body.split(|letter: char| !letter.is_ascii_alphanumeric() && !"+/".contains(letter));
        start.take(30).any(|run| run.len() >= 32 && looks::has_both_cases(run))
    })
}

/// What follows the first line of a private key, up to its last line, or all the rest if it was cut short.
fn key_bodies(text: &str) -> impl Iterator<Item = &str> {
    text.split("-----BEGIN ").skip(1).filter_map(|block| {
        let (label, rest) = block.split_once("-----")?;
        let body = rest.split("-----END ").next()?;
        if label.contains("PRIVATE KEY") { Some(body.trim()) } else { None }
    })
}
