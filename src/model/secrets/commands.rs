//! Secrets among the arguments and the input of shell commands.

use super::looks::{Look, look};
use super::names::{self, Meaning};
use super::parts::is_in;
use super::programs::{ArgumentPlace, PROGRAMS, Program};
use super::shell::{self, ShellCommand, unquoted};

/// How deep commands are looked for in quotes, as in `ssh host "sh -c '…'"`.
const MAX_DEPTH: usize = 3;
/// A flag with one of these words takes no value, as in `--no-password`.
const SWITCHES: &str = "ask generate no print prompt reset show skip use with without";
const STORES: &str = "keyvault secret secrets secretsmanager securestring user-secrets --secret kv";
const STORING: &str =
    "add create create-secret put put-parameter put-secret-value set update update-secret write";
const VALUE_FLAGS: &str = "-b --body --data --from-literal --plaintext --string-value --value";
const SETTING: &str = "config config:set configure env env:set set setenv setx";
const ACCOUNT_VERBS: &str = "add-user auth authenticate create-user login setuser signin unlock";
/// These read a secret from their input, though no word of theirs says so.
const READERS: &str = "chpasswd cryptsetup keyring kinit login secrets ssh-add";
/// These may name a secret without taking one.
const FILTERS: &str = "awk cut grep jq rg sed tr wc yq";

pub fn likely_secrets(text: &str) -> Vec<&str> {
    secrets_at_depth(text, 0)
}

fn secrets_at_depth(text: &str, depth: usize) -> Vec<&str> {
    let mut secrets = Vec::new();
    // From the last to the first, so that it is known whether a command's output ends up as a secret.
    let mut next_reads_secret = false;
    for ShellCommand { words, is_piped } in shell::commands(text).iter().rev() {
        let arguments: Vec<&str> = words.iter().map(|word| unquoted(word)).collect();
        let feeds_secret = *is_piped && next_reads_secret;
        next_reads_secret = feeds_secret || reads_secret(&arguments);
        secrets.extend(of_command(&arguments, feeds_secret));
        secrets.extend(purged(&arguments));

        for (word, argument) in words.iter().zip(&arguments) {
            let is_quoted = argument.len() < word.len();
            if is_quoted && argument.contains(' ') && depth < MAX_DEPTH {
                secrets.extend(secrets_at_depth(argument, depth + 1));
            }
        }
    }
    secrets
}

fn of_command<'a>(arguments: &[&'a str], feeds_secret: bool) -> Vec<&'a str> {
    let mut secrets = after_named_flags(arguments);
    secrets.extend(after_user(arguments));
    secrets.extend(of_setting(arguments));
    secrets.extend(after_account_verb(arguments));
    secrets.extend(stored(arguments));
    secrets.extend(echoed(arguments, feeds_secret));
    if arguments.contains(&"<<<") && reads_secret(arguments) {
        secrets.extend(values_of("<<<", arguments));
    }
    for program in PROGRAMS {
        secrets.extend(of_program(program, arguments));
    }
    secrets.retain(|secret| look(secret) > Look::StandIn);
    secrets
}

/// `--password secret`.
fn after_named_flags<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    let mut secrets = Vec::new();
    for pair in arguments.windows(2) {
        let &[flag, value] = pair else { continue };
        if !is_flag(flag) || flag.contains(['=', ' ']) || flag.ends_with(['.', ',']) || !is_operand(value) {
            continue;
        }
        let least_look = match names::meaning(flag) {
            Meaning::Harmless => continue,
            _ if names::words(flag).iter().any(|word| is_in(SWITCHES, word)) => Look::Numbered,
            // This one mostly takes a secret's name.
            _ if flag == "--secret" => Look::Opaque,
            Meaning::Unclear => Look::Numbered,
            Meaning::Password | Meaning::Token => Look::Ordinary,
        };
        if look(value) >= least_look {
            secrets.push(value);
        }
    }
    secrets
}

/// `-u me -p secret` and `-u me:secret`, whatever the program.
fn after_user<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    let users = values_of("-u -U --user --username --auth /u", arguments);
    if users.is_empty() && after_any("credential login", arguments).is_none() {
        return Vec::new();
    }
    let mut secrets = values_of("-p -P /p", arguments);
    secrets.extend(users.into_iter().filter_map(password_of_login));
    secrets.retain(|secret| look(secret) >= Look::Opaque);
    secrets
}

/// The last argument of a command about accounts, whatever the program, if it looks like a password.
fn after_account_verb<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    let given = after_any(ACCOUNT_VERBS, arguments)?;
    // A sentence is longer, and a flag's value is something else.
    if given.len() > 4 || given.iter().any(|word| is_flag(word)) {
        return None;
    }
    let last = given.last()?.trim_start_matches('>');
    let secret = password_of_login(last).unwrap_or(last);
    if look(secret) >= Look::Numbered { Some(secret) } else { None }
}

/// `config set api_token secret`.
fn of_setting<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    let verb = arguments.iter().rposition(|word| is_in(SETTING, word))?;
    for pair in arguments[verb + 1..].windows(2).take(2) {
        let &[name, value] = pair else { continue };
        if !is_operand(name) || !is_operand(value) || name.contains(['=', ' ']) {
            continue;
        }
        // A sentence such as "set password rules" has this form too.
        let least_look = if is_in("password secret token", name) { Look::Opaque } else { Look::Word };
        if names::meaning(name).is_secret() && look(value) >= least_look {
            return Some(value);
        }
    }
    None
}

/// The path that `crumbfs purge` is given. A secret may be in its very name.
fn purged<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    let given = after_any("purge", after_any("crumbfs", arguments)?)?;
    operands(given).first().copied()
}

/// What a command such as `gh secret set` puts into a store of secrets.
fn stored<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    let Some(verb) = arguments.iter().position(|word| is_in(STORING, word)) else { return Vec::new() };
    let given = &arguments[verb + 1..];
    let mut values = values_of(VALUE_FLAGS, given);
    let is_store = arguments[..verb].iter().chain(given.first()).any(|word| is_in(STORES, word))
        || given.iter().any(|word| is_in("--secret securestring", word));
    if !is_store {
        let names_secret = given.iter().any(|word| names::meaning(word).is_secret());
        return if names_secret { values } else { Vec::new() };
    }
    let operands = operands(given);
    values.extend(operands.iter().filter(|word| word.contains('=')));
    if let [_name, value] = operands.as_slice()
        && look(value) >= Look::Opaque
    {
        values.push(value);
    }
    values.into_iter().map(without_name).collect()
}

fn without_name(value: &str) -> &str {
    match value.split_once('=') {
        // Base64 ends in `=`.
        Some((_, rest)) if !rest.trim_matches('=').is_empty() => unquoted(rest),
        _ => value,
    }
}

fn reads_secret(arguments: &[&str]) -> bool {
    if arguments.first().is_some_and(|program| is_in(FILTERS, program)) {
        return false;
    }
    arguments.windows(2).any(|pair| pair[0] == "sudo" && is_flag_among("-S", pair[1]))
        || arguments
            .iter()
            .any(|word| is_in(READERS, word) || !word.contains(' ') && names::mentions_secret(word))
}

/// What `echo` or the like hands to a reader of secrets, or writes to a file that is named like one.
fn echoed<'a>(arguments: &[&'a str], feeds_secret: bool) -> Vec<&'a str> {
    let Some(echo) = arguments.iter().position(|word| is_in("echo printf yes", word)) else {
        return Vec::new();
    };
    let given = &arguments[echo + 1..];
    let redirection = given.iter().position(|word| word.starts_with('>')).unwrap_or(given.len());
    let (printed, target) = given.split_at(redirection);
    let mut printed = operands(printed);
    if feeds_secret {
        printed.retain(|word| !word.starts_with("%s"));
        return printed;
    }
    printed.retain(|word| !word.contains([' ', '=']) && look(word) >= Look::Word);
    if target.iter().any(|file| names::mentions_secret(file)) { printed } else { Vec::new() }
}

fn of_program<'a>(program: &Program, arguments: &[&'a str]) -> Vec<&'a str> {
    // It need not come first: `sudo`, `docker exec` or a sentence may stand before it.
    let Some(mut given) = after_any(program.names, arguments) else { return Vec::new() };
    if !program.subcommands.is_empty() {
        given = after_any(program.subcommands, given).unwrap_or_default();
    }
    let mut secrets = Vec::new();
    match program.place {
        ArgumentPlace::Flag(flags) => secrets = values_of(flags, given),
        ArgumentPlace::Joined(flag) => {
            secrets.extend(given.iter().filter_map(|word| word.strip_prefix(flag)).map(unquoted));
        }
        ArgumentPlace::Login(flags) => {
            secrets.extend(values_of(flags, given).into_iter().filter_map(password_of_login))
        }
        ArgumentPlace::AfterSlash => {
            let login = operands(given).first().and_then(|login| login.split_once('/'));
            if let Some((_, rest)) = login {
                secrets.push(rest.rsplit_once('@').map_or(rest, |(password, _)| password));
            }
        }
        ArgumentPlace::Last(least) => {
            let mut operands = operands(given);
            // `net user` writes flags with a slash, and `vault login` takes `role=name`.
            operands.retain(|word| !is_in("/add /domain", word) && without_name(word) == *word);
            if operands.len() >= least {
                secrets.extend(operands.pop());
            }
        }
    }
    // A container may be named after the program, and `-p` then gives its ports.
    secrets.retain(|secret| !is_port_mapping(secret));
    secrets
}

/// The arguments after the first that is in `list`. A program counts with its folder too.
fn after_any<'a, 'b>(list: &str, arguments: &'b [&'a str]) -> Option<&'b [&'a str]> {
    let at = arguments.iter().position(|word| is_in(list, word.rsplit('/').next().unwrap_or(word)))?;
    Some(&arguments[at + 1..])
}

/// The values of any of `flags`, written as `-p value`, `-sp value`, `-pvalue` or `--flag=value`.
fn values_of<'a>(flags: &str, arguments: &[&'a str]) -> Vec<&'a str> {
    let mut values = Vec::new();
    for (at, word) in arguments.iter().enumerate() {
        for flag in flags.split(' ') {
            if *word == flag || is_flag_among(flag, word) {
                values.extend(arguments.get(at + 1).filter(|value| is_operand(value)));
            } else if let Some(rest) = word.strip_prefix(flag) {
                values.extend(joined_value(flag, rest));
            }
        }
    }
    values
}

/// The value in `rest`, which is what follows `flag` in the same word.
fn joined_value<'a>(flag: &str, rest: &'a str) -> Option<&'a str> {
    if let Some(value) = rest.strip_prefix(['=', ':']) {
        return Some(unquoted(value));
    }
    // Mere letters may be more flags, or a longer flag's name.
    let is_value = rest.contains([':', '\'', '"']) || look(rest) >= Look::Opaque;
    if flag.len() == 2 && is_flag(flag) && is_value { Some(unquoted(rest)) } else { None }
}

/// Whether `word` is a few short flags that end with `flag`, as `-su` ends with `-u`.
fn is_flag_among(flag: &str, word: &str) -> bool {
    let Some(letters) = word.strip_prefix('-') else { return false };
    let is_cluster = letters.len() <= 5 && letters.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_cluster && flag.strip_prefix('-').is_some_and(|letter| letters.ends_with(letter))
}

fn password_of_login(login: &str) -> Option<&str> {
    let (_, password) = login.split_once([':', '%', ','])?;
    Some(unquoted(password))
}

fn is_port_mapping(value: &str) -> bool {
    value.contains(':') && value.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte))
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-')
}

fn is_operand(word: &str) -> bool {
    !is_flag(word) && !is_redirection(word)
}

fn is_redirection(word: &str) -> bool {
    word.starts_with(['<', '>']) || word.starts_with("2>")
}

/// The arguments before any redirection that are no flags.
fn operands<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    arguments.iter().copied().take_while(|word| !is_redirection(word)).filter(|word| !is_flag(word)).collect()
}
