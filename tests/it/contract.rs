//! What programs rely on, as recorded from each release's own binary by `tests/frozen/freeze.sh`.
//!
//! `interface.json` lists every command, flag, MCP tool and argument. `session.txt` is a transcript:
//!
//! | A line that starts with | Is | What must stay the same |
//! |---|---|---|
//! | `$ ` | a shell command | its exit code and output |
//! | `+ ` | one whose output may have other lines, and other items in JSON arrays | its exit code, and each line and item that is given, in order |
//! | `? ` | one whose output is prose for people | its exit code |
//! | `> ` | an MCP tool and its arguments | whether it refuses, and otherwise its text |
//! | `* ` | one whose text may have other lines | whether it refuses, and each line that is given, in order |
//! | two spaces | the output of the step above | |
//!
//! A transcript holds only what is promised: exit codes, JSON, MCP results, and text whose format the user docs give.
//! After recording, delete the other lines from the `+` and `*` steps. When the changelog withdraws a promise, delete
//! what pins it. Never write output that the release did not give.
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

const EXIT: &str = "[exit ";
const REFUSED: &str = "[refused]";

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

/// Replaces what differs from run to run or from release to release, and the wording of causes, fixes, remarks and advice.
fn mask(p: &Project, output: &str) -> String {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let output = output.replace(&format!("\"{host}\""), "\"HOST\"");
    let output = output.replace(p.scratch.path().canonicalize().unwrap().to_str().unwrap(), "");
    let masks = [
        // The dates that the transcript itself gives are in 2099.
        (r"20[0-8]\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?", "TIME"),
        (r"\b(claude|codex)-[0-9a-f]{4}\b", "$1-HEX"),
        (r"\b[0-9a-f]{16,40}\b", "HEX"),
        (r#""(cause|fix|detail)":"([^"\\]|\\.)*""#, r#""$1":"TEXT""#),
        (r#""remark":(null|"[^"]*")"#, r#""remark":"TEXT""#),
        (r"(?m)^( +(cause|fix): ).*", "${1}TEXT"),
        (r"(?m)^(Recovery: [a-z]+).*", "$1"),
        (r#""(from_format|to_format)":\d+"#, r#""$1":"FORMAT""#),
    ];
    masks.iter().fold(output, |output, (pattern, mask)| {
        Regex::new(pattern).unwrap().replace_all(&output, *mask).into()
    })
}

fn call_tool(mcp: &mut McpClient, request: &str) -> String {
    let (tool, arguments) = request.split_once(' ').unwrap();
    match mcp.call(tool, serde_json::from_str(arguments).unwrap()) {
        Ok(texts) => texts[0].clone(),
        Err(texts) if texts[0].contains("\nfix: ") => REFUSED.to_owned(),
        Err(texts) => panic!("{request} gave no fix: {texts:?}"),
    }
}

fn run_step(p: &Project, mcp: &mut McpClient, step: &str) -> String {
    let (kind, request) = step.split_at(2);
    let mut output = String::new();
    if matches!(kind, "> " | "* ") {
        output = call_tool(mcp, request);
    } else {
        let done = p.run_in(&p.top, &format!("set -eo pipefail; {request}"));
        if kind != "? " {
            output += &String::from_utf8_lossy(&done.stdout);
        }
        if !done.status.success() {
            output += &format!("{EXIT}{}]", done.status.code().unwrap());
        }
    }
    mask(p, &output).lines().map(|line| format!("  {line}\n")).collect()
}

fn check_output(step: &str, now: &str, released: &str) -> Result<(), String> {
    // A failure is no line that a step may gain.
    let has_failed = |output: &str| output.contains(EXIT) || output.contains(REFUSED);
    if has_failed(now) && !has_failed(released) {
        return Err(format!("it fails:\n{now}"));
    }
    let parse = |line: &str| serde_json::from_str(line).unwrap_or_else(|_| json!(line));
    let lines = |output: &str| output.lines().map(parse).collect::<Value>();
    keeps(&lines(now), &lines(released), step.starts_with(['+', '*']))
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
