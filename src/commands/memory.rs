//! Long-lived memory.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::one_string;
use super::{Command, Runner, Target, WriteKind};
use crate::model::memory::{INDEX, Memory};
use crate::model::task::name;
use crate::model::{Result, text};
use crate::ops::memory;
use crate::store::Tx;
use crate::tree::{self, File};

#[derive(Args, Deserialize, JsonSchema)]
pub struct Remember {
    /// The lesson
    #[arg(required = true)]
    #[serde(rename = "content", deserialize_with = "one_string")]
    #[schemars(with = "String")]
    pub text: Vec<String>,
    /// The file's name, by default the lesson's first words. A memory with this name is replaced
    #[arg(long)]
    pub name: Option<String>,
    /// project (the default), user, feedback or reference
    #[arg(long = "type", value_name = "TYPE")]
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

impl Command for Remember {
    /// The file's name.
    type Output = String;

    fn run(self, runner: &Runner) -> Result<String> {
        let (lesson, name) = (self.text.join(" "), self.name.as_deref());
        let save = |tx: &mut Tx| memory::remember(tx, &lesson, name, self.kind.as_deref());
        let target =
            || Target::path(format!("memory/{}.md", memory::stem(&lesson, name))).keeping(lesson.clone());
        runner.write(WriteKind::Durable, save, || [target()])
    }
}

#[derive(Args)]
pub struct ListMemories {}

impl Command for ListMemories {
    type Output = Vec<Memory>;

    fn run(self, runner: &Runner) -> Result<Vec<Memory>> {
        runner.read(memory::all)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Recall {
    /// A memory's name; with none, the index
    pub name: Option<String>,
}

impl Command for Recall {
    type Output = String;

    fn run(self, runner: &Runner) -> Result<String> {
        let file = format!("{}.md", self.name.as_deref().unwrap_or(INDEX).trim_end_matches(".md"));
        name::check_permanent(&file)?;
        runner.read(|reader| Ok(text::decode(&tree::read(reader, &File::Memory(file))?).into_owned()))
    }
}

#[derive(Args, Deserialize, JsonSchema)]
pub struct Forget {
    /// The memory's name, with or without .md
    pub name: String,
}

impl Command for Forget {
    /// The file's name.
    type Output = String;

    fn run(self, runner: &Runner) -> Result<String> {
        runner.write(
            WriteKind::Durable,
            |tx| memory::forget(tx, &self.name),
            || [Target::path(format!("memory/{}", self.name))],
        )
    }
}

/// Copies a folder of memories in, and overwrites none that is here.
pub struct AdoptMemories {
    pub files: Vec<(String, Vec<u8>)>,
}

impl Command for AdoptMemories {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        runner.write(WriteKind::Durable, |tx| memory::adopt(tx, &self.files), || [Target::path("memory")])
    }
}
