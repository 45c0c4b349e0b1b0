//! Passwords in URLs.

use super::looks::{Look, has_both_cases, look};
use super::names::{self, Meaning};
use super::parts::is_in;

/// What manuals write where the password goes, and what throwaway databases are given.
const EXAMPLES: &str = "admin bar changeit changeme dev example foo guest local localhost mysql postgres \
    root test testing";

/// What stands between `://` and `@`.
struct Login<'a> {
    user: &'a str,
    password: &'a str,
}

/// The passwords that can hardly be anything else.
pub fn passwords(text: &str) -> Vec<&str> {
    let is_real = |login: &Login| {
        look(login.password) > Look::StandIn
            && login.password.len() > 2
            && login.password != login.user
            && (!login.password.contains('/') || is_mixed(login.password))
            && !is_example(login.password)
    };
    let in_logins = logins(text).filter(is_real).map(|login| login.password);
    in_logins.chain(text.split("://").skip(1).flat_map(in_parameters)).collect()
}

fn is_mixed(value: &str) -> bool {
    has_both_cases(value) && value.contains(|letter: char| letter.is_ascii_digit())
}

/// As in `?user=me&password=…`, or after `;` in JDBC.
fn in_parameters(after_scheme: &str) -> impl Iterator<Item = &str> {
    let pairs =
        url_at(after_scheme).split(['?', '&', ';', ')']).skip(1).filter_map(|pair| pair.split_once('='));
    let is_real = |(name, value): &(&str, &str)| match names::meaning(name) {
        Meaning::Password => look(value) >= Look::Word && !is_example(value),
        Meaning::Token => look(value) >= Look::Opaque && value.len() >= 20,
        Meaning::Unclear | Meaning::Harmless => false,
    };
    pairs.filter(is_real).map(|(_, value)| value)
}

fn url_at(text: &str) -> &str {
    text.split(|letter: char| letter.is_whitespace() || "\"'`\\,".contains(letter)).next().unwrap_or_default()
}

pub fn likely_secrets(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    for login in logins(text) {
        if look(login.password) > Look::StandIn {
            secrets.push(login.password);
        }
        // Forges take a token in the user's place.
        if login.password.is_empty() && login.user.len() >= 20 && look(login.user) >= Look::Opaque {
            secrets.push(login.user);
        }
    }
    secrets
}

pub fn is_example(password: &str) -> bool {
    let is_words = password.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
    is_in(EXAMPLES, password) || is_words && names::mentions_secret(password)
}

fn logins(text: &str) -> impl Iterator<Item = Login<'_>> {
    text.split("://").skip(1).filter_map(login)
}

fn login(after_scheme: &str) -> Option<Login<'_>> {
    let url = url_at(after_scheme);
    let first_at = url.find('@')?;
    // A password may hold an `@` that nobody escaped, so the last one before the path counts.
    let before_path = url[first_at..].split(['/', '?']).next()?;
    let at = first_at + before_path.rfind('@')?;
    let (user, password) = url[..at].split_once(':').unwrap_or((&url[..at], ""));

    let is_port = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit()) || is_in("port", part);
    let has_port_and_path = password.split_once(['/', '?']).is_some_and(|(start, _)| is_port(start));
    let is_image_digest = url[at..].starts_with("@sha256:");
    if user.contains(['/', '?', '[']) || has_port_and_path || is_image_digest {
        return None;
    }
    Some(Login { user, password })
}
