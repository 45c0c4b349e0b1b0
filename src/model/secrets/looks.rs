//! How much a value looks like a secret, whatever stands around it.

use super::names;
use super::parts::is_in;

/// From least to most like a secret. A rule names the least look that it masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    /// Stands for a secret, or for none: `$TOKEN`, `<password>`, `./key.pem`, `true`, `5`.
    StandIn,
    /// Everyday English, or a name from code: `required`, `user_id`, `sha256`.
    Ordinary,
    /// Any other word: `swordfish`, `1234`.
    Word,
    /// A hash, a UUID, or words run together: `correcthorse`.
    Opaque,
    /// Letters with digits or signs: `hunter2`.
    Numbered,
    /// The same in both cases: `Winter2026`.
    Mixed,
    /// Hardly anything but a password is spelt so: `Tr0ub4dor`, `Winter2026!`.
    Unmistakable,
}

const NO_VALUES: &str = "true false yes no on off none null nil undefined redacted todo tbd";
const FILE_TYPES: &str = "cer cfg conf crt csv db env go gpg html ini java jks js json key log md p12 pem \
    pfx properties pub py rb rs sh sql toml ts tsx txt xml yaml yml zip";
const SIGNS: [char; 7] = ['!', '@', '#', '$', '^', '&', '*'];

/// What sentences about passwords and tokens go on with, except words with one of `ENDINGS`.
const EVERYDAY: &str = "a about absent add after again all already also always an and any are argument as at \
    auth back bad based be because been before being below above between blank bool boolean both box broken \
    built but button by can change check checks clear code column correct could create default delete did \
    different do does down each either else email empty enough entry env error every expire expires expiry \
    fail fails failure field fields file fine fix flag flow for form format from generate get given go going \
    gone good had has hash have header held help here hidden hint how i if in incorrect input inside instead \
    int into invalid is it its just kept key known later leak left length less like link list login logic \
    long longer lost made manager many match may me might mine mismatch more most much must my name need \
    needs never new no nor not now null number of ok okay old on once one only opaque option or other our \
    out over own page part per plain plaintext please policy prompt public put read ready refresh reset \
    right rotate rule rules safe same screen secret secure see sent set shorter short should show shown \
    since so some stale still store str strength string strong such support sure test tests text than that \
    the their them then there these they this those through to token too type under unique unknown unset \
    until up update us use used user using valid value very via want was we weak were what when where which \
    while who why will with within without work works would written wrong yet you your password";
const ENDINGS: &str = "ed ing ally ely sly tly ion ble ive ory ary ery al ent ant ful less ous ity ic ure ate ete ize ance ence";
/// Technical terms that go with a number, as in `sha256` or `Utf8Error`.
const NUMBERED_TERMS: &str = "aarch aes alpine amd argon arm auth base blake boto chacha cp curve db debian \
    dev ec ecdsa ed es fido float gpt hs html http int ipv iso java jinja k libx log md net node oauth pbkdf \
    pg php pkcs postgres prod psycopg py python rfc rs rsa saml server sha socks sqlite ssl staging step tls \
    ubuntu uint urllib user utf uuid v web win worker wpa x";

pub fn look(value: &str) -> Look {
    if is_stand_in(value) {
        return Look::StandIn;
    }
    if is_hash_or_uuid(value) {
        // Many services' keys are 32 hexadecimal digits, and git's hashes are not.
        return if value.len() == 32 { Look::Numbered } else { Look::Opaque };
    }
    // A sentence may end with an exclamation mark.
    let bare = value.trim_end_matches('!');
    let has_digit = value.contains(|letter: char| letter.is_ascii_digit());
    let has_rare_sign = bare.contains(['!', '@', '$']);
    if !has_digit && !has_rare_sign {
        return look_of_letters(bare);
    }
    if !has_rare_sign && is_technical_term(value) {
        return Look::Ordinary;
    }
    let letters = value.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_short_hash = value.len() > 6 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    if value.len() < 6 || letters < 3 || is_short_hash {
        return Look::Word;
    }
    let is_mixed = has_digit && has_both_cases(value);
    if !value.chars().all(|letter| letter.is_alphanumeric() || SIGNS.contains(&letter)) {
        return if is_mixed { Look::Opaque } else { Look::Word };
    }
    if !is_mixed {
        return Look::Numbered;
    }
    // In an identifier, a capital follows a number.
    let digits_inside_words =
        value.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_lowercase());
    if value.len() >= 8 && (value.contains(SIGNS) || digits_inside_words.count() >= 2) {
        return Look::Unmistakable;
    }
    Look::Mixed
}

fn look_of_letters(value: &str) -> Look {
    let word = value.to_ascii_lowercase();
    let last_part = word.rsplit('-').next().unwrap_or_default();
    let has_ending =
        (6..18).contains(&last_part.len()) && ENDINGS.split(' ').any(|end| last_part.ends_with(end));
    let is_code = value.contains(['_', '.', '/', '(', '[', '<']) || value.starts_with(['&', '#']);
    if value.len() < 3 || is_code || has_ending || is_in(EVERYDAY, last_part) {
        return Look::Ordinary;
    }
    let is_long = value.len() >= 11 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    if is_long && !value.ends_with('s') && !value.ends_with("er") { Look::Opaque } else { Look::Word }
}

fn is_stand_in(value: &str) -> bool {
    let is_small_number = value.len() <= 3 && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_blanked = value.chars().all(|letter| !letter.is_alphanumeric() || "xX".contains(letter));
    let is_instruction = ["your_", "your-", "YOUR_"].iter().any(|start| value.starts_with(start));
    is_small_number
        || is_blanked
        || is_instruction
        || is_in(NO_VALUES, value)
        || is_variable(value)
        || is_path(value)
}

fn is_variable(value: &str) -> bool {
    if let Some(name) = value.strip_prefix('$') {
        let is_name = !name.contains(SIGNS) && !name.starts_with(|letter: char| letter.is_ascii_digit());
        return is_name || name.starts_with(['{', '(']);
    }
    value.starts_with(['{', '<', '[', '`'])
        || value.starts_with("#{")
        || value.starts_with('%') && value.ends_with(['%', 's'])
}

fn is_path(value: &str) -> bool {
    let starts = ["/", "./", "../", "~/", "C:\\", "file:", "env:", "op://", "http://", "https://"];
    starts.iter().any(|start| value.starts_with(start))
        || value.rsplit_once('.').is_some_and(|(_, file_type)| is_in(FILE_TYPES, file_type))
}

fn is_hash_or_uuid(value: &str) -> bool {
    value.len() >= 16
        && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        && value.contains(|letter: char| letter.is_ascii_alphabetic())
}

/// Whether every number follows a known term.
fn is_technical_term(value: &str) -> bool {
    // People make a password of such a term by counting, or by adding the year.
    if value.contains("123") || value.contains("202") {
        return false;
    }
    names::words(value).iter().all(|word| {
        let Some((term, rest)) = word.split_once(|letter: char| letter.is_ascii_digit()) else { return true };
        let after_number = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        is_in(NUMBERED_TERMS, term) && !after_number.contains(|letter: char| letter.is_ascii_digit())
    })
}

pub fn has_both_cases(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_uppercase()) && value.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Whether a run of letters and digits was drawn at random. Such a run changes between capitals, small
/// letters and digits far more often than a name or a path does, and little of it can be read as words.
pub fn is_random(run: &str) -> bool {
    let length = run.len();
    let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
    let small = run.bytes().filter(u8::is_ascii_lowercase).count();
    if length < 20 || capitals * 6 < length || small * 6 < length {
        return false;
    }
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = run.as_bytes().windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();
    let syllables = run.split(|letter: char| !letter.is_ascii_lowercase()).filter(|part| part.len() >= 3);
    let readable: usize = syllables.map(str::len).sum();
    let has_digit = run.contains(|letter: char| letter.is_ascii_digit());
    changes * 5 > length * 2 && readable * 5 < length * 2 && (has_digit || length >= 32)
}
