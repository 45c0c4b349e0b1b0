//! The store itself: its settings and its format.

pub mod doctor;
pub mod unmounted;

use std::fmt;

use clap::Args;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::files::SettleFiles;
use super::work::Workspace;
use super::{Command, Runner, WriteKind};
use crate::exchange::sync;
use crate::model::proof::Requirement;
use crate::model::time::Span;
use crate::model::{Kind, Result, text};
use crate::ops::config::{self, CommandSetting, DONE_NEEDS, Setting};
use crate::ops::proof::verify;
use crate::store::Upgrade;

/// These settings are about this machine, so they are not kept in the store.
const SYNC: &str = "sync";
const TRAIL: &str = "trail";
const SNAPSHOTS: &str = "snapshots";
const WAKE: &str = "wake";

#[derive(Args)]
pub struct Configure {
    /// lease, grace, done-needs, verify, prepare, sync, trail, snapshots or wake [default: show lease, grace and any that was changed]
    pub setting: Option<String>,
    /// Its new value, such as 10m. For done-needs, any of criteria,verify,review,landed, or off. For verify and prepare, a shell command, or off. For sync, auto or off. For the rest, on or off; off also erases the trail or the snapshots
    pub value: Option<String>,
}

/// One setting, as a line and as JSON.
struct ShownSetting {
    name: &'static str,
    text: String,
    key: String,
    json: Value,
}

impl ShownSetting {
    fn new(name: &'static str, text: impl ToString, json: Value) -> Self {
        Self { name, text: text.to_string(), key: name.replace('-', "_"), json }
    }

    fn switch(name: &'static str, is_on: bool) -> Self {
        Self::new(name, if is_on { "on" } else { "off" }, json!(is_on))
    }

    fn span(setting: Setting, span: Span) -> Self {
        Self { key: format!("{}_seconds", setting.name()), ..Self::new(setting.name(), span, json!(span)) }
    }

    fn done_needs(needs: &[Requirement]) -> Self {
        Self::new(DONE_NEEDS, Requirement::setting(needs), json!(needs))
    }

    fn sync(is_auto: bool) -> Self {
        let value = if is_auto { "auto" } else { "off" };
        Self::new(SYNC, value, json!(value))
    }
}

pub struct Settings(Vec<ShownSetting>);

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|setting| (&setting.key, &setting.json)))
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|setting| writeln!(f, "{} {}", setting.name, setting.text))
    }
}

impl Command for Configure {
    type Output = Settings;

    fn run(self, runner: &Runner) -> Result<Settings> {
        let Some(name) = &self.setting else { return all_settings(runner) };
        let value = self.value.as_deref();
        let shown = match text::normalize(name).as_str() {
            TRAIL => configure_trail(runner, value),
            SNAPSHOTS => configure_snapshots(runner, value),
            WAKE => configure_wake(runner, value),
            SYNC => configure_sync(runner, value),
            "verify" => configure_command(runner, CommandSetting::Verify, value),
            "prepare" => configure_command(runner, CommandSetting::Prepare, value),
            other if other == text::normalize(DONE_NEEDS) => configure_done_needs(runner, value),
            _ => configure_span(runner, Setting::parse(name)?, value),
        };
        Ok(Settings(vec![shown?]))
    }
}

/// The lengths of time, and any other setting that is not the default.
fn all_settings(runner: &Runner) -> Result<Settings> {
    let side_files = runner.store().side_files();
    let mut shown =
        Setting::iter().map(|setting| configure_span(runner, setting, None)).collect::<Result<Vec<_>>>()?;
    let needs = runner.read(config::done_needs)?;
    if !needs.is_empty() {
        shown.push(ShownSetting::done_needs(&needs));
    }
    for setting in CommandSetting::iter() {
        shown.extend(Some(configure_command(runner, setting, None)?).filter(|shown| !shown.json.is_null()));
    }
    if side_files.syncs_by_itself() {
        shown.push(ShownSetting::sync(true));
    }
    if !side_files.trail().is_on() {
        shown.push(ShownSetting::switch(TRAIL, false));
    }
    if side_files.snapshots.as_ref().is_some_and(|folder| !folder.is_on()) {
        shown.push(ShownSetting::switch(SNAPSHOTS, false));
    }
    if !side_files.wakes_sessions() {
        shown.push(ShownSetting::switch(WAKE, false));
    }
    Ok(Settings(shown))
}

fn configure_trail(runner: &Runner, value: Option<&str>) -> Result<ShownSetting> {
    let trail = runner.store().side_files().trail();
    if let Some(value) = value {
        trail.turn(is_on(value)?)?;
        // A run's logs and the snapshots quote commands too.
        if !trail.is_on() {
            runner.store().side_files().run_logs().erase();
            Workspace::of(runner).iter().try_for_each(Workspace::forget_calls)?;
        }
    }
    Ok(ShownSetting::switch(TRAIL, trail.is_on()))
}

fn configure_snapshots(runner: &Runner, value: Option<&str>) -> Result<ShownSetting> {
    let workspace = Workspace::of(runner)?;
    if let Some(value) = value
        && let Some(warning) = workspace.turn(is_on(value)?)?
    {
        runner.warn(warning);
    }
    Ok(ShownSetting::switch(SNAPSHOTS, workspace.folder.is_on()))
}

fn configure_wake(runner: &Runner, value: Option<&str>) -> Result<ShownSetting> {
    let side_files = runner.store().side_files();
    if let Some(value) = value {
        side_files.set_wakes_sessions(is_on(value)?)?;
    }
    Ok(ShownSetting::switch(WAKE, side_files.wakes_sessions()))
}

fn configure_sync(runner: &Runner, value: Option<&str>) -> Result<ShownSetting> {
    let side_files = runner.store().side_files();
    if let Some(value) = value {
        side_files.set_syncs_by_itself(is_auto_asked_for(runner, value)?)?;
    }
    Ok(ShownSetting::sync(side_files.syncs_by_itself()))
}

fn configure_done_needs(runner: &Runner, value: Option<&str>) -> Result<ShownSetting> {
    if let Some(value) = value {
        let needs = Requirement::parse_list(value)?;
        runner.transact(WriteKind::Durable, |tx| config::set_done_needs(tx, &needs))?;
    }
    Ok(ShownSetting::done_needs(&runner.read(config::done_needs)?))
}

/// Whoever types a command trusts it.
fn configure_command(runner: &Runner, setting: CommandSetting, value: Option<&str>) -> Result<ShownSetting> {
    if let Some(value) = value.map(text::trim) {
        let command = Some(value)
            .filter(|value| !["", "off", "none"].iter().any(|word| value.eq_ignore_ascii_case(word)));
        runner.transact(WriteKind::Durable, |tx| {
            setting.set(tx, command)?;
            command.map_or(Ok(()), |command| verify::trust(tx, command))
        })?;
    }
    let command = runner.read(|reader| setting.get(reader))?;
    Ok(ShownSetting::new(setting.name(), text::one_line(command.as_deref().unwrap_or("off")), json!(command)))
}

fn configure_span(runner: &Runner, setting: Setting, value: Option<&str>) -> Result<ShownSetting> {
    if let Some(value) = value {
        let span = Span::parse(value)?;
        runner.transact(WriteKind::Durable, |tx| config::set(tx, setting, span))?;
    }
    Ok(ShownSetting::span(setting, runner.read(|reader| config::get(reader, setting))?))
}

/// Fails if there would be no remote to sync with.
fn is_auto_asked_for(runner: &Runner, value: &str) -> Result<bool> {
    match text::normalize(value).as_str() {
        "auto" | "on" => {
            runner.read(|reader| sync::usual_remotes(reader, &runner.caller().top)).map(|_| true)
        }
        "off" | "manual" => Ok(false),
        _ => Err(Kind::Invalid
            .because(format!("{} is neither auto nor off", text::quote(value)), "write auto or off")),
    }
}

fn is_on(value: &str) -> Result<bool> {
    match text::normalize(value).as_str() {
        "on" => Ok(true),
        "off" => Ok(false),
        _ => {
            Err(Kind::Invalid
                .because(format!("{} is neither on nor off", text::quote(value)), "write on or off"))
        }
    }
}

#[derive(Args)]
pub struct UpgradeStore {}

impl Command for UpgradeStore {
    type Output = Upgrade;

    /// Opening the store has changed its format. This finishes the job, and reports it.
    fn run(self, runner: &Runner) -> Result<Upgrade> {
        runner.run(SettleFiles)?;
        Ok(runner.store().upgrade_at_open().cloned().unwrap_or(Upgrade::NONE))
    }
}
