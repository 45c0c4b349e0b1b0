//! What the name of a variable, a flag or a field says about its value.
//!
//! The last word decides: `DB_PASSWORD` holds a password, and `--password-file` holds a file's name.

use super::parts::is_in;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A secret that a person chose, so it may be any word.
    Password,
    /// A secret that a machine usually makes.
    Token,
    /// A secret only if the value looks like one, as with `key`.
    Unclear,
    Harmless,
}

impl Meaning {
    pub fn is_secret(self) -> bool {
        matches!(self, Self::Password | Self::Token)
    }
}

/// These count at the end of a longer word too, as in `PGPASSWORD`.
const PASSWORD_ENDINGS: &str = "password passwd passphrase passcode pass pwd pw";
const TOKEN_ENDINGS: &str = "token secret apikey accesskey secretkey privatekey masterkey authkey masterauth";
const FALSE_ENDINGS: &str = "askpass bandpass bypass compass getpass highpass htpasswd lowpass multipass \
    oldpwd subpass surpass";

const PASSWORDS: &str = "kennwort mnemonic passwort pin psk senha wachtwoord";
const TOKENS: &str = "authorization bearer credential credentials creds pat otp";
const UNCLEAR: &str = "appid auth cookie dsn hmac jwt license login proxyauth salt secrets sig signature";

/// Before `key`, these make it a secret.
const SECRET_KINDS: &str = "access account admin api app auth client deploy encryption licence license \
    master private recovery secret service shared signing subscription unseal";
/// Before any of the words above, these make it harmless.
const HARMLESS_KINDS: &str = "bos cache cancellation composite config continuation eos existing first \
    foreign gpg group host hot idempotency issue last lookup map next object pad page partition primary \
    project pub public publishable pull render routing row s3 second shard should single sort unexpected \
    unique";
/// After them, these change nothing, as in `TOKEN_PROD`.
const SUFFIXES: &str = "b64 base base64 ci confirm confirmation dev hex live local new old plain prod \
    production raw staging str string test text value";

pub fn meaning(name: &str) -> Meaning {
    let mut words = words(name);
    while words.last().is_some_and(|last| is_in(SUFFIXES, last) || last.parse::<u32>().is_ok()) {
        words.pop();
    }
    let Some(last) = words.pop() else { return Meaning::Harmless };
    let meaning = meaning_of_pair(words.last().unwrap_or(&""), last);
    // Variables such as `STRIPE_KEY` are named after more services than a list could hold.
    let is_variable = !words.is_empty() && !name.contains(|letter: char| letter.is_lowercase());
    if meaning == Meaning::Unclear && is_variable && is_in("key auth salt", last) {
        return Meaning::Token;
    }
    meaning
}

/// The meaning of a name in a sentence, where the word before it counts too, as in "API key".
pub fn meaning_after(previous: &str, name: &str) -> Meaning {
    if name.bytes().all(|byte| byte.is_ascii_lowercase()) || is_in("key token", name) {
        return meaning_of_pair(previous, name);
    }
    meaning(name)
}

fn meaning_of_pair(kind: &str, word: &str) -> Meaning {
    let word = word.trim_end_matches(|letter: char| letter.is_ascii_digit()).to_ascii_lowercase();
    let ends_with_any = |endings: &str| endings.split(' ').any(|ending| word.ends_with(ending));
    let meaning = if ends_with_any(PASSWORD_ENDINGS) || is_in(PASSWORDS, &word) {
        Meaning::Password
    } else if ends_with_any(TOKEN_ENDINGS)
        || is_in(TOKENS, &word)
        || word == "key" && is_in(SECRET_KINDS, kind)
    {
        Meaning::Token
    } else if word == "key" || is_in(UNCLEAR, &word) {
        Meaning::Unclear
    } else {
        return Meaning::Harmless;
    };
    // "The primary password" is still a password.
    let is_beyond_doubt = word.ends_with("password");
    if is_in(FALSE_ENDINGS, &word) || is_in(HARMLESS_KINDS, kind) && !is_beyond_doubt {
        return Meaning::Harmless;
    }
    meaning
}

/// Whether any word of the name means a secret, as in `--password-stdin` or `token.txt`.
pub fn mentions_secret(name: &str) -> bool {
    words(name).iter().any(|word| meaning_of_pair("", word).is_secret()) || meaning(name).is_secret()
}

/// Splits at punctuation, and where a capital follows a small letter or a digit.
pub fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for part in name.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        let bytes = part.as_bytes();
        let mut start = 0;
        for at in 1..bytes.len() {
            if bytes[at].is_ascii_uppercase() && !bytes[at - 1].is_ascii_uppercase() {
                words.push(&part[start..at]);
                start = at;
            }
        }
        if !part.is_empty() {
            words.push(&part[start..]);
        }
    }
    words
}
