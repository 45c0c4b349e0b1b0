//! The store itself: its settings and its format.

pub mod doctor;
pub mod unmounted;

use std::fmt;

use clap::Args;
use serde::{Serialize, Serializer};
use serde_json::json;
use strum::IntoEnumIterator;

use super::files::SettleFiles;
use super::{Command, Runner, WriteKind};
use crate::exchange::sync;
use crate::model::proof::Requirement;
use crate::model::time::Span;
use crate::model::{Kind, Result, text};
use crate::ops::config::{self, DONE_NEEDS, Setting};
use crate::store::Upgrade;

/// These settings are about this machine, so they are not kept in the store.
const SYNC: &str = "sync";
const TRAIL: &str = "trail";

#[derive(Args)]
pub struct Configure {
    /// lease, grace, done-needs, sync or trail [default: show them]
    pub setting: Option<String>,
    /// Its new value, such as 10m. For done-needs, any of criteria,verify,review, or off. For sync, auto or off. For trail, on or off; off also erases it
    pub value: Option<String>,
}

#[derive(Default)]
pub struct Settings {
    spans: Vec<(Setting, Span)>,
    done_needs: Option<Vec<Requirement>>,
    is_trail_on: Option<bool>,
    sync: Option<&'static str>,
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let spans =
            self.spans.iter().map(|(setting, span)| (format!("{}_seconds", setting.name()), json!(span)));
        let trail = self.is_trail_on.map(|is_on| (TRAIL.to_owned(), json!(is_on)));
        let done_needs = self.done_needs.as_ref().map(|needs| ("done_needs".to_owned(), json!(needs)));
        serializer.collect_map(
            spans.chain(done_needs).chain(trail).chain(self.sync.map(|sync| (SYNC.to_owned(), json!(sync)))),
        )
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.spans.iter().try_for_each(|(setting, span)| writeln!(f, "{} {span}", setting.name()))?;
        self.done_needs
            .iter()
            .try_for_each(|needs| writeln!(f, "{DONE_NEEDS} {}", Requirement::setting(needs)))?;
        self.sync.map_or(Ok(()), |sync| writeln!(f, "{SYNC} {sync}"))?;
        self.is_trail_on.map_or(Ok(()), |is_on| writeln!(f, "{TRAIL} {}", if is_on { "on" } else { "off" }))
    }
}

impl Command for Configure {
    type Output = Settings;

    fn run(self, runner: &Runner) -> Result<Settings> {
        let trail = &runner.store().side_files().trail();
        if self.setting.as_deref().is_some_and(|name| text::normalize(name) == TRAIL) {
            self.value.as_deref().map_or(Ok(()), |value| trail.turn(is_on(value)?))?;
            return Ok(Settings { is_trail_on: Some(trail.is_on()), ..Settings::default() });
        }
        let side_files = runner.store().side_files();
        let is_auto = || side_files.syncs_by_itself();
        if self.setting.as_deref().is_some_and(|name| text::normalize(name) == SYNC) {
            if let Some(value) = &self.value {
                side_files.set_syncs_by_itself(is_auto_asked_for(runner, value)?)?;
            }
            return Ok(Settings {
                sync: Some(if is_auto() { "auto" } else { "off" }),
                ..Settings::default()
            });
        }
        if self.setting.as_deref().is_some_and(|name| text::normalize(name) == text::normalize(DONE_NEEDS)) {
            if let Some(needs) = self.value.as_deref().map(Requirement::parse_list).transpose()? {
                runner.transact(WriteKind::Durable, |tx| config::set_done_needs(tx, &needs))?;
            }
            return Ok(Settings {
                done_needs: Some(runner.read(config::done_needs)?),
                ..Settings::default()
            });
        }
        let only = self.setting.as_deref().map(Setting::parse).transpose()?;
        if let (Some(setting), Some(value)) = (only, self.value.as_deref().map(Span::parse).transpose()?) {
            runner.transact(WriteKind::Durable, |tx| config::set(tx, setting, value))?;
        }
        let shown = Setting::iter().filter(|setting| only.is_none_or(|only| only == *setting));
        let spans = runner
            .read(|reader| shown.map(|setting| Ok((setting, config::get(reader, setting)?))).collect())?;
        // The others come only if they are not the default.
        Ok(Settings {
            spans,
            done_needs: Some(runner.read(config::done_needs)?)
                .filter(|needs| only.is_none() && !needs.is_empty()),
            is_trail_on: (only.is_none() && !trail.is_on()).then_some(false),
            sync: (only.is_none() && is_auto()).then_some("auto"),
        })
    }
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
