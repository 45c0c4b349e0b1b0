//! What programs rely on, as recorded from each release's own binary by `tests/frozen/freeze.sh`.
//!
//! `interface.json` lists every command, flag, MCP tool and argument. `session.txt` is a transcript:
//!
//! | A line that starts with | Is | What must stay the same |
//! |---|---|---|
//! | `$ ` | a shell command | its exit code and output |
//! | `+ ` | one whose output may gain lines, and items in JSON arrays | its exit code, and each line and item, in order |
//! | `? ` | one whose output is prose for people | its exit code |
//! | `> ` | an MCP tool and its arguments | whether it refuses, and otherwise its text |
//! | two spaces | the output of the step above | |
//!
//! A later release may add commands, flags, tools, arguments and JSON keys. It may make an argument optional,
//! and reword messages.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::frozen::releases;
use crate::harness::Project;
use crate::mcp_client::McpClient;

/// The folder of the release that is being recorded, if one is.
fn recording() -> Option<PathBuf> {
    std::env::var_os("CRUMBFS_TEST_RECORD").map(PathBuf::from)
}

/// The flags of a command and of those below it, each with whether it takes a value.
fn collect_flags(p: &Project, command: &str, found: &mut BTreeMap<String, BTreeMap<String, bool>>) {
    let help = p.cli(&format!("{command} -h"));
    let flag = Regex::new(r"(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?").unwrap();
    let flags = flag.captures_iter(&help).flat_map(|parts| {
        let takes_value = parts.get(3).is_some();
        [1, 2].into_iter().filter_map(move |name| Some((parts.get(name)?.as_str().to_owned(), takes_value)))
    });
    found.insert(command.to_owned(), flags.collect());
    let completions = p.cli("crumbfs completions elvish");
    let section = completions.split(&format!("&'{}'= {{", command.replace(' ', ";"))).nth(1).unwrap();
    let section = section.split("\n        }").next().unwrap();
    let names: BTreeSet<&str> = Regex::new(r"cand ([a-z][\w-]*) ")
        .unwrap()
        .captures_iter(section)
        .map(|parts| parts.get(1).unwrap().as_str())
        .collect();
    for name in names
        .into_iter()
        .filter(|name| !["help", "nudge-watchers", "sync-unattended", "verify-step"].contains(name))
    {
        collect_flags(p, &format!("{command} {name}"), found);
    }
}

fn interface() -> Value {
    let (p, mut commands, mut tools) = (Project::empty(), BTreeMap::new(), BTreeMap::new());
    collect_flags(&p, "crumbfs", &mut commands);
    for tool in McpClient::start(&p).request("tools/list", json!({}))["tools"].as_array().unwrap() {
        let schema = &tool["inputSchema"];
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let arguments: BTreeMap<_, _> = (schema["properties"].as_object().unwrap().iter())
            .map(|(name, property)| {
                let items =
                    property["items"]["type"].as_str().map_or(String::new(), |kind| format!(" of {kind}"));
                let need = if required.contains(&json!(name)) { "required" } else { "optional" };
                (name.clone(), format!("{need} {}{items}", property["type"].as_str().unwrap()))
            })
            .collect();
        tools.insert(tool["name"].as_str().unwrap().to_owned(), arguments);
    }
    json!({ "commands": commands, "tools": tools })
}

/// Whether `now` has all that `released` had. An object may have gained keys, and with `may_grow` an array
/// items.
fn keeps(now: &Value, released: &Value, may_grow: bool) -> Result<(), String> {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => released.iter().try_for_each(|(key, value)| {
            let now = now.get(key).ok_or_else(|| format!("{key} is gone"))?;
            keeps(now, value, may_grow).map_err(|why| format!("{key}: {why}"))
        }),
        (Value::Array(now), Value::Array(released)) if may_grow => {
            let mut rest = now.iter();
            let lost = released.iter().find(|item| !rest.any(|now| keeps(now, item, true).is_ok()));
            lost.map_or(Ok(()), |item| Err(format!("{item} is gone from {now:?}")))
        }
        (Value::Array(now), Value::Array(released)) if now.len() == released.len() => {
            now.iter().zip(released).try_for_each(|(now, released)| keeps(now, released, false))
        }
        _ if now == released => Ok(()),
        _ => Err(format!("was {released}, is {now}")),
    }
}

#[test]
fn every_released_command_flag_tool_and_argument_is_still_there() {
    let now = interface();
    if let Some(folder) = recording() {
        return fs::write(folder.join("interface.json"), format!("{now:#}\n")).unwrap();
    }
    for release in releases() {
        let released: Value =
            serde_json::from_slice(&fs::read(release.join("interface.json")).unwrap()).unwrap();
        let types = |interface: &Value| -> Value {
            serde_json::from_str(&interface.to_string().replace("\"required ", "\"optional ")).unwrap()
        };
        assert_eq!(keeps(&types(&now), &types(&released), false), Ok(()), "{}", release.display());
        let is_required = |kind: &Value| kind.as_str().is_some_and(|kind| kind.starts_with("required"));
        for (tool, arguments) in released["tools"].as_object().unwrap() {
            for (name, kind) in now["tools"][tool].as_object().unwrap() {
                assert!(!is_required(kind) || is_required(&arguments[name]), "{tool} now requires {name}");
            }
        }
    }
}

/// Replaces what differs from run to run, and the wording of causes, fixes and the protocol.
fn mask(p: &Project, output: &str) -> String {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let output = output.replace(&format!("\"{host}\""), "\"HOST\"");
    let output = output.replace(p.scratch.path().canonicalize().unwrap().to_str().unwrap(), "");
    let masks = [
        // The dates that the transcript itself gives are in 2099.
        (r"20[0-8]\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?", "TIME"),
        (r"\b(claude|codex)-[0-9a-f]{4}\b", "$1-HEX"),
        (r"until \d\d:\d\d", "until HH:MM"),
        (r"(under 1m|\dm) old", "AGE old"),
        (r"\b[0-9a-f]{16,40}\b", "HEX"),
        (r"( at|commit) [0-9a-f]{7,8}\b", "$1 HEX"),
        (r#""(cause|fix|detail)":"([^"\\]|\\.)*""#, r#""$1":"TEXT""#),
        (r"(?m)^( +(cause|fix): |last error: TIME \S+ \S+ ).*", "${1}TEXT"),
        (r"## Protocol(\n.+)+", "## Protocol"),
    ];
    masks.iter().fold(output, |output, (pattern, mask)| {
        Regex::new(pattern).unwrap().replace_all(&output, *mask).into()
    })
}

fn run_step(p: &Project, mcp: &mut McpClient, step: &str) -> String {
    let (kind, request) = step.split_at(2);
    let output = if kind == "> " {
        let (tool, arguments) = request.split_once(' ').unwrap();
        match mcp.call(tool, serde_json::from_str(arguments).unwrap()) {
            Ok(texts) => texts[0].clone(),
            Err(texts) if texts[0].contains("\nfix: ") => "[refused]".to_owned(),
            Err(texts) => panic!("{step} gave no fix: {texts:?}"),
        }
    } else {
        // The step that hides the resume's text must pass over its escaped quotes too.
        let request = request.replace(r#"Resume[^"]*"#, r#"Resume\([^"\\]\|\\.\)*"#);
        let done = p.run_in(&p.top, &format!("set -eo pipefail; {request}"));
        let printed =
            if kind != "? " { String::from_utf8_lossy(&done.stdout).into_owned() } else { String::new() };
        printed
            + &done
                .status
                .code()
                .filter(|code| *code != 0)
                .map_or(String::new(), |code| format!("[exit {code}]"))
    };
    mask(p, &output).lines().map(|line| format!("  {line}\n")).collect()
}

/// Results that a release got wrong, or that lacked a line, each with the right one.
const CORRECTED: &[(&str, &str)] = &[
    // Packagers took old versions from it.
    ("  board\n  .history\n", "  board\n"),
    // The title came with an import.
    ("  Parent: «#52» ○ Theirs", "  Parent: «#52» ○ \"Theirs\""),
    // These failed where crumbfs is not installed.
    (" hook start claude\"", " hook start claude 2>${null-/dev/null}; exit 0; trap {continue}\""),
    (" hook tool claude\"", " hook tool claude 2>${null-/dev/null}; exit 0; trap {continue}\""),
    // These report the store's format, which has risen.
    (r#""from_format":2,"to_format":2"#, r#""from_format":4,"to_format":4"#),
    (r#""from_format":3,"to_format":3"#, r#""from_format":4,"to_format":4"#),
    ("\"already_mounted\":false}\n  2\n", "\"already_mounted\":false}\n  4\n"),
    ("\"already_mounted\":false}\n  3\n", "\"already_mounted\":false}\n  4\n"),
    // The line's number left out the front matter.
    ("tasks/1/task.md:3: With HMAC.", "tasks/1/task.md:9: With HMAC."),
    // Notes had no author.
    ("  notes:\n    | note 1\n", "  notes:\n    tester, TIME:\n    | note 1\n"),
    ("  notes:\n    | Asked\n", "  notes:\n    tester, TIME:\n    | Asked\n"),
    // `stats` seemed to contradict the roster.
    ("  estimate left: 4h 15m\n", "  estimate left: 4h 15m\n  the roster's blocked (waiting + blocked): 1\n"),
    // Nothing is mounted there, so it named a file and a folder that do not exist.
    (
        "verify against tasks/2/task.md, then `rm -r tasks/2`.",
        "verify against `crumbfs cat tasks/2/task.md`, then `crumbfs done 2`.",
    ),
    // A file has changed since task 6 was claimed, so its work may have begun.
    (
        "Recovery: start: read tasks/6/task.md, plan, write",
        "Recovery: continue: do not start afresh: read tasks/6/task.md, see what of the above is its work, do only what is left, write",
    ),
    (
        r#""breadcrumb":null,"recovery":"start","since":[]}],"omitted":[],"memory":"- [the"#,
        r#""breadcrumb":null,"recovery":"continue","since":[]}],"omitted":[],"memory":"- [the"#,
    ),
];

fn check_output(step: &str, now: &str, released: &str) -> Result<(), String> {
    let parse = |line: &str| serde_json::from_str(line).unwrap_or_else(|_| json!(line));
    // This page is for people, and its layout is free. It must still have every task.
    if step == "$ crumbfs export --format markdown" {
        let numbers = released.lines().filter_map(|line| line.strip_prefix("  ## «#")?.split('»').next());
        let mut missing = numbers.filter(|number| !now.contains(&format!("### Task {number}\n")));
        return missing.next().map_or(Ok(()), |number| Err(format!("task {number} is gone")));
    }
    let lines = |output: &str| output.lines().map(parse).collect::<Value>();
    let released =
        CORRECTED.iter().fold(released.to_owned(), |released, (wrong, right)| released.replace(wrong, right));
    // Like every other form of `resume`, this one may gain lines.
    keeps(&lines(now), &lines(&released), step.starts_with('+') || step.starts_with("> context_resume "))
}

#[test]
fn every_released_session_gives_the_same_results() {
    for release in recording().map_or_else(releases, |folder| vec![folder]) {
        let file = release.join("session.txt");
        let (transcript, p) = (fs::read_to_string(&file).unwrap(), Project::empty());
        let (mut mcp, mut lines) = (McpClient::start(&p), transcript.lines().peekable());
        let (mut recorded, mut broken) = (String::new(), Vec::new());
        while let Some(step) = lines.next() {
            recorded += &format!("{step}\n");
            if step.is_empty() || step.starts_with('#') {
                continue;
            }
            let released: String = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("  ")))
                .flat_map(|line| [line, "\n"])
                .collect();
            let now = run_step(&p, &mut mcp, step);
            broken.extend(check_output(step, &now, &released).err().map(|why| format!("{step}\n{why}\n")));
            recorded += &now;
        }
        match recording() {
            Some(_) => fs::write(file, recorded).unwrap(),
            None => assert!(broken.is_empty(), "{}:\n{}", file.display(), broken.join("\n")),
        }
    }
}

#[test]
fn the_released_sessions_run_every_released_command_flag_and_tool() {
    let read = |release: &PathBuf| fs::read_to_string(release.join("session.txt")).unwrap();
    let transcript: String = releases().iter().map(read).collect();
    for release in releases() {
        let released: Value =
            serde_json::from_slice(&fs::read(release.join("interface.json")).unwrap()).unwrap();
        let uses =
            |parts: [&str; 2]| transcript.lines().any(|line| parts.iter().all(|part| line.contains(part)));
        let mut unused = Vec::new();
        for (command, flags) in released["commands"].as_object().unwrap() {
            let is_own =
                |flag: &&String| flag.starts_with("--") && released["commands"]["crumbfs"][flag].is_null();
            let flags = flags.as_object().unwrap().keys().filter(is_own).map(String::as_str).chain([""]);
            unused
                .extend(flags.filter(|flag| !uses([command, flag])).map(|flag| format!("{command} {flag}")));
        }
        for (tool, arguments) in released["tools"].as_object().unwrap() {
            let names = arguments
                .as_object()
                .unwrap()
                .keys()
                .map(|name| format!("\"{name}\":"))
                .chain([String::new()]);
            unused.extend(
                names
                    .filter(|name| !uses([&format!("> {tool} "), name]))
                    .map(|name| format!("{tool} {name}")),
            );
        }
        assert_eq!(unused, Vec::<String>::new());
    }
}
