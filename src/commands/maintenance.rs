//! The store itself: its settings and its format.

use std::fmt;

use clap::Args;
use serde::{Serialize, Serializer};
use strum::IntoEnumIterator;

use super::{Command, Runner, WriteKind};
use crate::model::Result;
use crate::model::time::Span;
use crate::ops::config::{self, Setting};
use crate::store::Upgrade;

#[derive(Args)]
pub struct Configure {
    /// lease or grace [default: show both]
    pub setting: Option<String>,
    /// Its new value, such as 10m
    pub value: Option<String>,
}

pub struct Settings(Vec<(Setting, Span)>);

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer
            .collect_map(self.0.iter().map(|(setting, span)| (format!("{}_seconds", setting.name()), span)))
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(setting, span)| writeln!(f, "{} {span}", setting.name()))
    }
}

impl Command for Configure {
    type Output = Settings;

    fn run(self, runner: &Runner) -> Result<Settings> {
        let only = self.setting.as_deref().map(Setting::parse).transpose()?;
        if let (Some(setting), Some(value)) = (only, self.value.as_deref().map(Span::parse).transpose()?) {
            runner.transact(WriteKind::Durable, |tx| config::set(tx, setting, value))?;
        }
        let shown = Setting::iter().filter(|setting| only.is_none_or(|only| only == *setting));
        runner
            .read(|reader| shown.map(|setting| Ok((setting, config::get(reader, setting)?))).collect())
            .map(Settings)
    }
}

#[derive(Args)]
pub struct UpgradeStore {}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Upgraded(Upgrade);

impl Upgraded {
    pub fn changed_format(&self) -> bool {
        self.0.from_format != self.0.to_format
    }
}

impl fmt::Display for Upgraded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Upgrade { from_format, to_format, index_rebuilt, backup } = &self.0;
        if !self.changed_format() {
            let index =
                if *index_rebuilt { "Its index was rebuilt." } else { "There is nothing to upgrade." };
            return write!(f, "The store has format {to_format}. {index}");
        }
        write!(f, "Upgraded the store from format {from_format} to {to_format}.")?;
        backup.iter().try_for_each(|backup| write!(f, " The old one is kept as {backup}."))?;
        write!(f, " Older releases of crumbfs can no longer use the store.")
    }
}

impl Command for UpgradeStore {
    type Output = Upgraded;

    fn run(self, runner: &Runner) -> Result<Upgraded> {
        runner.store().upgrade(runner.actor()).map(Upgraded)
    }
}
