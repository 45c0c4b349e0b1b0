//! Context keys.

use std::fmt;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::commands::files::Bytes;
use crate::commands::{Command, Content, Runner, Target, WriteKind};
use crate::model::history::change::Scope;
use crate::model::time::{Span, Time};
use crate::model::{Result, text};
use crate::ops::Mode;
use crate::ops::task::context;
use crate::store::Tx;
use crate::tree::{self, File};
use crate::view::quoting::quoted;

#[derive(Args, Deserialize, JsonSchema)]
pub struct SetKey {
    /// Such as task_#42_progress
    pub key: String,
    /// Saved exactly
    #[arg(allow_hyphen_values = true)]
    #[schemars(with = "String")]
    pub value: Option<Content>,
}

impl Command for SetKey {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let value = self.value.unwrap_or_default().0;
        let save = |tx: &mut Tx| context::save(tx, &self.key, &value, Mode::Replace);
        runner.write(WriteKind::Durable, save, || [target(&self.key).keeping(value.clone())])
    }
}

fn target(key: &str) -> Target {
    Target::path(format!("context/{key}"))
}

#[derive(Args)]
pub struct GetKey {
    /// Such as task_#42_progress
    pub key: String,
}

#[derive(Serialize)]
pub struct KeyValue {
    pub key: String,
    #[serde(flatten)]
    pub value: Bytes,
}

impl fmt::Display for KeyValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:\n{}", self.key, quoted(&text::decode(&self.value.0)))
    }
}

impl Command for GetKey {
    type Output = KeyValue;

    fn run(self, runner: &Runner) -> Result<KeyValue> {
        let value = runner.read(|reader| tree::read(reader, &File::Key(self.key.clone())))?;
        Ok(KeyValue { key: self.key, value: Bytes(value) })
    }
}

#[derive(Args)]
pub struct ListKeys {
    /// A glob, such as 'task_#42_*'
    #[arg(default_value = "*")]
    pub pattern: String,
}

impl Command for ListKeys {
    type Output = Vec<String>;

    fn run(self, runner: &Runner) -> Result<Vec<String>> {
        runner.read(|reader| context::matching(reader, &self.pattern))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ReadKeys {
    /// A glob, such as task_#42_*
    pub pattern: Option<String>,
    /// Only the keys that were saved this recently.
    #[serde(skip)]
    pub within: Option<Span>,
}

impl Command for ReadKeys {
    type Output = Vec<KeyValue>;

    fn run(self, runner: &Runner) -> Result<Vec<KeyValue>> {
        runner.read(|reader| {
            let (since, mut found) =
                (self.within.map_or(Time::EARLIEST, |age| reader.now.minus(age)), Vec::new());
            for key in context::matching(reader, self.pattern.as_deref().unwrap_or("*"))? {
                let address = Scope::Context.address(&key);
                if reader.stat(&address)?.is_some_and(|stat| stat.at >= since) {
                    found.push(KeyValue { key, value: Bytes(reader.value(&address)?.unwrap_or_default()) });
                }
            }
            Ok(found)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct MeasureKeys {}

#[derive(Serialize)]
pub struct KeyTotals {
    keys: usize,
    bytes: u64,
}

impl fmt::Display for KeyTotals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {} bytes", text::count(self.keys, "key"), self.bytes)
    }
}

impl Command for MeasureKeys {
    type Output = KeyTotals;

    fn run(self, runner: &Runner) -> Result<KeyTotals> {
        runner.read(|reader| {
            let keys = reader.names(Scope::Context, "")?;
            let size =
                |key: &String| Ok(reader.stat(&Scope::Context.address(key))?.map_or(0, |stat| stat.size));
            Ok(KeyTotals { keys: keys.len(), bytes: keys.iter().map(size).sum::<Result<u64>>()? })
        })
    }
}

pub struct DeleteKey {
    pub key: String,
}

impl Command for DeleteKey {
    type Output = Vec<String>;

    fn run(self, runner: &Runner) -> Result<Vec<String>> {
        runner.write(WriteKind::Durable, |tx| context::delete(tx, &self.key), || [target(&self.key)])?;
        Ok(vec![self.key])
    }
}

#[derive(Args)]
pub struct DeleteKeys {
    /// A glob, such as 'task_#42_*'
    pub pattern: String,
}

impl Command for DeleteKeys {
    type Output = Vec<String>;

    fn run(self, runner: &Runner) -> Result<Vec<String>> {
        runner.write(
            WriteKind::Durable,
            |tx| context::delete_matching(tx, &self.pattern),
            || [target(&self.pattern)],
        )
    }
}
