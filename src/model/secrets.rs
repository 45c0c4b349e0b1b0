//! Masking what looks like a secret. It errs towards masking, and cannot know every secret.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

const MASK: &str = "***";
/// The next agent needs to know such values, and they are no secret.
const HARMLESS: &str = "0 1 true false dev development test staging prod production debug info";
const VALUE: &str = r#"(?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.|[^\s"'\\;&|])+"#;
const SECRET_NAME: &str =
    r"(?i:[\w.-]*(?:key|token|secret|pass|pwd|auth|credential|cookie|signature)[\w.-]*)";

/// In each alternative, the groups are what stays before and after the mask.
static KNOWN_FORMS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let forms = [
        r"(://)(?:[^\s/]+|[^\s/:]+:[^\s\d]\S*)(@)".to_owned(),
        r#"(?i:((?:authorization|cookie|x-[\w-]*(?:key|token|auth)[\w-]*) ?: ?)[^"'\n]+)"#.to_owned(),
        r"(?i:\b(bearer )[\w.~+/=-]{8,})".to_owned(),
        format!(r"\b([A-Z][A-Z0-9_]*=){VALUE}"),
        format!(r#"({SECRET_NAME}(?: *= *|:\s+|\\?["'] ?[:=] ?)){VALUE}"#),
        format!(r"(--{SECRET_NAME} +| set +\S*{SECRET_NAME} +(?:--body +|-b +)?){VALUE}"),
        r"(\b(?:echo|printf) )[^;&|]+( \|[^;&|]*(?:--password-stdin|--with-token|sudo -S|passwd))".to_owned(),
        format!(
            r"(?i:\b((?:password|passphrase|token|secret|key)(?: (?:for|of|to) [\w .-]{{1,30}}?)? is )){VALUE}"
        ),
        format!(r"((?i:\bpassword:\s*|with password +|identified by +)|\bAUTH ){VALUE}"),
        format!(r"(\b(?:curl|http|wget)\b[^;&|]* (?:-u|--user) ?){VALUE}"),
        format!(
            r"(\b(?:mysql\w*|mariadb|sshpass|mongo\w*|login)\b[^;&|]*? -p ?|\bredis-cli\b[^;&|]*? -a |\bsqlcmd\b[^;&|]*? -P ?){VALUE}"
        ),
        format!(r"(\bcrumbfs\b[^;&|]*? purge +(?:--json +)?){VALUE}"),
        r"\b(sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|AIza|eyJ)[\w.-]{12,}"
            .to_owned(),
    ];
    Regex::new(&forms.join("|")).ok()
});

pub fn mask(text: &str) -> String {
    let Some(forms) = &*KNOWN_FORMS else { return MASK.to_owned() };
    // A key in this form has many lines, and nothing after its start is kept.
    let text = text.split_once("-----BEGIN").map_or(text.to_owned(), |(before, _)| format!("{before}{MASK}"));
    let masked = forms.replace_all(&text, |found: &Captures| {
        let mut kept = found.iter().skip(1).flatten().map(|kept| kept.as_str());
        let (before, after) = (kept.next().unwrap_or_default(), kept.next().unwrap_or_default());
        let is_harmless = before.ends_with('=')
            && HARMLESS.split(' ').any(|value| found[0].get(before.len()..) == Some(value));
        if is_harmless { found[0].to_owned() } else { format!("{before}{MASK}{after}") }
    });
    let is_outside_token = |letter: char| !letter.is_ascii_alphanumeric() && !"+/_-".contains(letter);
    let mask_token = |piece: &str| {
        let token = piece.strip_suffix(is_outside_token).unwrap_or(piece);
        format!("{}{}", if looks_random(token) { MASK } else { token }, &piece[token.len()..])
    };
    masked.split_inclusive(is_outside_token).map(mask_token).collect()
}

/// Long names and paths are words with separators. A token has a long run of letters and digits, or changes
/// between them and between cases far more often than words do.
fn looks_random(token: &str) -> bool {
    let is_mixed = |run: &str| {
        run.contains(|c: char| c.is_ascii_digit()) && run.contains(|c: char| c.is_ascii_alphabetic())
    };
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = token.as_bytes().windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();
    let has_long_run = |run: &str| run.len() >= 20 && is_mixed(run) || run.len() >= 40;
    token.split(['+', '/', '_', '-']).any(has_long_run)
        || token.len() >= 32 && is_mixed(token) && changes * 4 > token.len()
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn likely_secrets_are_masked_and_the_rest_stays() {
        for (text, expected) in [
            ("API_TOKEN=hunter2 make deploy", "API_TOKEN=*** make deploy"),
            ("export DB='two words'; run", "export DB=***; run"),
            ("psql postgres://me:p@ss@db/work", "psql postgres://***@db/work"),
            ("curl -H 'Authorization: Basic aGk=' x", "curl -H 'Authorization: ***' x"),
            ("curl -s -u me:hunter2 x", "curl -s -u *** x"),
            ("curl 'x?page=2&api_key=abc&n=1'", "curl 'x?page=2&api_key=***&n=1'"),
            (r#"post {"password":"a b"} now"#, r#"post {"password":*** now"#),
            ("login --password hunter2 --verbose", "login --password *** --verbose"),
            ("mysql -u root -phunter2 shop", "mysql -u root -p*** shop"),
            ("The password is hunter2 for now", "The password is *** for now"),
            ("use password: hunter2", "use password: ***"),
            ("password:hunter2, API key:  abc, token:\nabc", "password:*** API key:  *** token:\n***"),
            ("the password for staging is abc", "the password for staging is ***"),
            ("git push https://me:hun/ter@host/x", "git push https://***@host/x"),
            ("echo abc | docker login --password-stdin", "echo *** | docker login --password-stdin"),
            ("ALTER USER me WITH PASSWORD 'a b'", "ALTER USER me WITH PASSWORD ***"),
            ("gh secret set DB_PASSWORD --body abc", "gh secret set DB_PASSWORD --body ***"),
            ("npm config set //host/:_authToken abc", "npm config set //host/:_authToken ***"),
            ("NODE_ENV=production CI=1 PIN=1234 deploy", "NODE_ENV=production CI=1 PIN=*** deploy"),
            ("crumbfs purge memory/db-hunter2.md; ls", "crumbfs purge ***; ls"),
            ("use sk-ant-made-up-for-a-test", "use sk-***"),
            ("sign 9f86d081884c7d659a2feaa0c55ad015.", "sign ***."),
            ("id aB3/x9Qr+Zt7/kLm2Pq8/Wv5nY1c/Hd4sJ6", "id ***"),
            ("key: -----BEGIN RSA PRIVATE KEY-----\nabc\ndef", "key: ***"),
        ] {
            assert_eq!(mask(text), expected);
        }
        for plain in [
            "cargo test --features=postgres keys::load_the_signing_key_from_2024_archive",
            "git clone git@example.invalid:team/app.git && mkdir -p src/api/v2/handlers/UserAccountController",
            "curl http://localhost:8080/users/@me",
            "Split the users table in two, and keep the primary key",
            "pytest tests/test_auth.py::test_token -k 'not slow'",
        ] {
            assert_eq!(mask(plain), plain);
        }
    }
}
