//! The samples are made up and model-labelled, one a line. In them `{}` is the secret, and `\n` a line break.
//! Tokens are put together here, so that a forge's scanner does not take this file for a leak.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{KnownValues, mask, recognise};

const SECRET_SAMPLES: &str = include_str!("samples/secret.txt");
const HARMLESS_SAMPLES: &str = include_str!("samples/harmless.txt");

fn masked(text: &str) -> String {
    mask(text, &KnownValues::default())
}

fn token(start: &str, length: usize) -> String {
    format!("{start}{}", &"Ab3".repeat(length)[..length])
}

fn private_key() -> String {
    let label = ["OPENSSH", "PRIVATE", "KEY"].join(" ");
    format!("-----BEGIN {label}-----\n{}\n{}\n-----END {label}-----", token("", 64), token("", 9))
}

fn known(variables: &[(&str, &str)]) -> KnownValues {
    KnownValues::of_variables(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())))
}

#[test]
fn the_more_a_secret_looks_like_one_the_more_samples_are_masked() {
    for (secret, least_percent) in
        [("Gr4ph1te9z", 100), ("S3cr3t!pw", 100), ("Winter2026!", 100), ("hunter2", 95), ("correcthorse", 80)]
    {
        let is_leaked = |sample: &&str| {
            let masked = masked(&sample.replace("\\n", "\n").replace("{}", secret));
            masked.contains(&secret[..5]) || masked.contains(&secret[secret.len() - 5..])
        };
        let leaked: Vec<&str> = SECRET_SAMPLES.lines().filter(is_leaked).collect();
        let allowed = SECRET_SAMPLES.lines().count() * (100 - least_percent) / 100;
        assert!(leaked.len() <= allowed, "{secret} is kept in {leaked:#?}");
    }
}

#[test]
fn at_most_one_harmless_sample_in_fifty_is_spoilt() {
    let spoilt: Vec<&str> = HARMLESS_SAMPLES.lines().filter(|sample| masked(sample) != *sample).collect();
    assert!(spoilt.len() * 50 <= HARMLESS_SAMPLES.lines().count(), "{spoilt:#?}");
}

#[test]
fn only_the_secret_is_replaced() {
    for (text, expected) in [
        ("API_TOKEN=hunter2 make deploy", "API_TOKEN=*** make deploy"),
        ("export DB_PASS='two words'; run", "export DB_PASS='***'; run"),
        ("psql postgres://me:p@ss@db/work", "psql postgres://me:***@db/work"),
        ("curl -H 'Authorization: Basic aGk=' x", "curl -H 'Authorization: Basic ***' x"),
        ("curl -s -u me:hunter2 x", "curl -s -u me:*** x"),
        ("curl 'x?page=2&api_key=abc&n=1'", "curl 'x?page=2&api_key=***&n=1'"),
        (r#"post {"password":"a b"} now"#, r#"post {"password":"***"} now"#),
        ("login --password hunter2 --verbose", "login --password *** --verbose"),
        ("mysql -u root -phunter2 shop", "mysql -u root -p*** shop"),
        ("The password is hunter2 for now", "The password is *** for now"),
        ("use password: hunter2", "use password: ***"),
        ("password:hunter2, API key:  abc, token:\nabc", "password:***, API key:  ***, token:\n***"),
        ("the password for staging is abc", "the password for staging is ***"),
        ("the passphrase is purple monkey dishwasher, thanks", "the passphrase is ***, thanks"),
        ("git push https://me:hun/ter@host/x", "git push https://me:***@host/x"),
        ("echo abc | docker login --password-stdin", "echo *** | docker login --password-stdin"),
        ("ALTER USER me WITH PASSWORD 'a b'", "ALTER USER me WITH PASSWORD '***'"),
        ("gh secret set DB_PASSWORD --body abc", "gh secret set DB_PASSWORD --body ***"),
        ("npm config set //host/:_authToken abc", "npm config set //host/:_authToken ***"),
        ("NODE_ENV=production CI=1 PIN=1234 deploy", "NODE_ENV=production CI=1 PIN=*** deploy"),
        ("crumbfs purge memory/db-hunter2.md; ls", "crumbfs purge ***; ls"),
        ("use sk-ant-made-up-for-a-test", "use ***"),
        ("sign 9f86d081884c7d659a2feaa0c55ad015.", "sign ***."),
        ("id aB3/x9Qr+Zt7/kLm2Pq8/Wv5nY1c/Hd4sJ6", "id ***"),
        ("PASSWORD=pässwört€ läuft", "PASSWORD=*** läuft"),
        ("run --password 'cut sho", "run --password '***"),
    ] {
        assert_eq!(masked(text), expected);
    }
}

#[test]
fn names_paths_and_hashes_stay() {
    for text in [
        "cargo test --features=postgres keys::load_the_signing_key_from_2024_archive",
        "git clone git@example.invalid:team/app.git && mkdir -p src/api/v2/handlers/UserAccountController",
        "curl http://localhost:8080/users/@me",
        "Split the users table in two, and keep the primary key",
        "pytest tests/test_auth.py::test_token -k 'not slow'",
        "git reset --hard 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "ENV=a PORT=8080 TOKEN=$X ./smoke --password-file x",
    ] {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn a_private_key_is_masked_even_if_it_was_cut_short() {
    let key = private_key();
    assert_eq!(
        masked(&format!("{key}\nnext")).lines().skip(1).step_by(2).collect::<Vec<_>>(),
        ["***", "next"]
    );
    let first_line = key.lines().next().unwrap();
    assert_eq!(masked(&format!("key: {first_line}\nabc\ndef")), format!("key: {first_line}\n***"));
}

#[test]
fn known_shapes_are_recognised_and_masked() {
    let web_token = [token("eyJ", 20), token("eyJ", 30), token("", 43)].join(".");
    for (secret, kind) in [
        (token("ghp_", 36), "a GitHub token"),
        (token("glpat-", 20), "a GitLab token"),
        (token("AKIA", 16).to_uppercase(), "an AWS access key"),
        (token("AIza", 35), "a Google API key"),
        (token("npm_", 36), "an npm token"),
        (token("sk_live_", 24), "a Stripe token"),
        (token("sk-ant-oat01-", 95), "an Anthropic token"),
        (token("sk-proj-", 48), "an API key"),
        (token("xoxb-", 24), "a Slack token"),
        (token("//hooks.slack.com/services/T01/B02/", 24), "a Slack webhook"),
        (web_token, "a JSON web token"),
    ] {
        // The second lead puts the token across the end of a piece.
        for lead in ["é ".to_owned(), "é ".repeat(1360)] {
            let text = format!("{lead}{secret}, then");
            let found = recognise(&text);
            assert_eq!(found.len(), 1, "{secret}");
            assert_eq!(found[0].kind, kind);
            assert_eq!(text[found[0].range.clone()], secret);
            assert_eq!(masked(&text), format!("{lead}***, then"));
        }
    }
}

#[test]
fn no_escape_or_markup_hides_a_token() {
    for secret in [token("ghp_", 36), token("sk-ant-oat01-", 95)] {
        for around in [
            "\x1b[32m{}\x1b[0m",
            "é\x1b[01;31m\x1b[K{}\x1b[m\x1b[K",
            "\\u001b[1m{}\\u001b[0m",
            "one\\n{}\\ttwo",
            "\\u003e{}\\u003c",
            "token%3D{}%26a",
            "__{}__",
        ] {
            let text = around.replace("{}", &secret);
            let found = recognise(&text);
            assert_eq!(found.len(), 1, "{text}");
            assert!(text[found[0].range.clone()].starts_with(&secret), "{text}");
        }
    }
}

#[test]
fn passwords_in_urls_and_private_keys_are_recognised() {
    let text = format!("postgres://app:hunter2@db/app\n{}", private_key());
    let found = recognise(&text);
    let kinds: Vec<&str> = found.iter().map(|found| found.kind.as_str()).collect();
    assert_eq!(kinds, ["a password in a URL", "a private key"]);
    assert_eq!(&text[found[0].range.clone()], "hunter2");
    assert_eq!(recognise(&private_key().replace('\n', "\\n")).len(), 1);
}

#[test]
fn examples_and_guesses_are_not_recognised() {
    let key = private_key();
    for text in [
        "postgres://user:password@db postgres://app:${PW}@db postgres://app:<pw>@db postgres://app:***@db",
        "postgres://postgres:postgres@localhost redis://:$PW@cache amqp://app:DB_PASSWORD@queue",
        "http://localhost:8080/users/@me docker://alpine:latest@sha256:c5b1261d ssh://git@host:22/a@v1",
        "password = hunter2, and Authorization: Bearer Gr4ph1te9z",
        "pytest -k sk-learn-2026-compatibility-suite",
        &["AKIA", "IOSFODNN7", "EXAMPLE"].concat(),
        &format!("ghp_{}", "X".repeat(36)),
        &format!("The file starts with {} and has 600 as its mode.", key.lines().next().unwrap()),
    ] {
        assert_eq!(recognise(text), [], "{text}");
    }
}

#[test]
fn the_values_of_secret_variables_are_masked_anywhere() {
    let known = known(&[
        ("DEPLOY_TOKEN", "plain-looking-thing"),
        ("PGPASSWORD", "hunter2"),
        ("MAPS_API_KEY", "0123456789abcdef0123"),
        ("DATABASE_URL", "postgres://app:bluewhale@db/app"),
    ]);
    let text = "run plain-looking-thing xhunter2x 0123456789abcdef0123 bluewhale db/app";
    assert_eq!(mask(text, &known), "run *** x***x *** *** db/app");
}

#[test]
fn other_variables_spoil_nothing() {
    let variables = [
        ("PWD", "/home/me/Work2026"),
        ("OLDPWD", "/home/me"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-k3J9x/agent.7"),
        ("GIT_ASKPASS", "askpass-helper"),
        ("TOKEN_FILE", "tokens/current"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "keys/account.json"),
        ("SESSION_ID", "550e8400-e29b-41d4-a716-446655440000"),
        ("GIT_CONFIG_KEY_0", "credential.interactive"),
        ("USE_TOKEN", "true"),
        ("MAX_TOKENS", "32000000"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("DB_PASSWORD", "password"),
        ("APP_SECRET", "test"),
        ("API_KEY", ""),
    ];
    let known = known(&variables);
    for (_, value) in variables {
        assert_eq!(mask(value, &known), value);
    }
}

#[test]
fn a_token_is_found_after_any_long_repetition() {
    for unit in
        ["eyJ-", "token=", "key:a", "password '", "\\\"", "://a:", "-----BEGIN ", "echo a | ", "sk-A1"]
    {
        let text = unit.repeat(32 * 1024 / unit.len());
        let secret = token("ghp_", 36);
        assert!(masked(&format!("{text} {secret}")).ends_with("***"), "{unit}");
        assert_eq!(
            recognise(&format!("{} {secret}", text.repeat(16))).last().unwrap().kind,
            "a GitHub token"
        );
    }
}

/// Texts made of what the rules look for.
fn tricky_text() -> impl Strategy<Value = String> {
    let signs = "[ \n\"'`\\\\=:;|&<>(),*/@$.é€𝄞-]{1,3}";
    let words = "password|passphrase|token|key|value|cookie|Bearer |is|to|set|secret|echo|mysql|curl|\
        sqlplus|login|-p|-u|--password|<<<|://|hunter2|Gr4ph1te9z|-----BEGIN PRIVATE KEY-----|ghp_(Ab3){12}";
    prop::collection::vec(prop_oneof![signs, words, " ", "\\PC"], 0..30).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_keeps_its_order_and_loses_what_is_recognised(text in tricky_text()) {
        let masked = masked(&text);
        let mut rest = text.chars();
        for kept in masked.chars().filter(|letter| *letter != '*') {
            prop_assert!(rest.any(|letter| letter == kept));
        }
        for found in recognise(&text) {
            let secret = &text[found.range];
            prop_assert!(masked.matches(secret).count() < text.matches(secret).count());
        }
    }
}
