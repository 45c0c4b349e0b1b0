//! What a tool is: a name, the arguments of a command, and how its result is shown to a model.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::paging::{self, OFFSET, RESULT_BYTES};
use super::{arguments, schema};
use crate::commands::{Runner, text_of};
use crate::model::{Error, Kind, Result};

/// The name that a call is made under. Every tool accepts it, and those that write list it.
pub const AGENT: &str = "agent";

type ToolHandler = dyn Fn(&Runner, Map<String, Value>, &mut Vec<Error>) -> Result<String> + Send + Sync;

/// What a call can do. Hosts decide from this whether to ask the user first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// It adds to the store, or moves a task on.
    Writes,
    /// It can replace or take away what someone has saved.
    Destroys,
    /// It makes a new file outside the store.
    Exports,
    /// It imports a file from outside, which can change or delete anything in the store.
    Imports,
}

pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    pub schema: Map<String, Value>,
    effect: Effect,
    handler: Box<ToolHandler>,
}

impl Tool {
    /// A tool that only reads.
    pub fn query<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        about: &'static str,
        run: fn(&Runner, A) -> Result<String>,
    ) -> Self {
        let schema = Value::from(schema::of::<A>());
        Self::with_handler::<A>(
            name,
            about,
            Box::new(move |runner, given, warnings| {
                let parsed = serde_json::from_value(arguments::fit(given, &schema, warnings)?);
                run(
                    runner,
                    parsed
                        .map_err(|error| Kind::Invalid.because(error.to_string(), "check the arguments"))?,
                )
            }),
        )
    }

    /// A tool that changes the store.
    pub fn action<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        about: &'static str,
        run: fn(&Runner, A) -> Result<String>,
    ) -> Self {
        Self::query(name, about, run).listing_agent().that(Effect::Writes)
    }

    /// A tool that reads its arguments by itself. `A` only describes them.
    pub fn with_handler<A: JsonSchema>(
        name: &'static str,
        about: &'static str,
        handler: Box<ToolHandler>,
    ) -> Self {
        Self { name, about, schema: schema::of::<A>(), effect: Effect::Reads, handler }
    }

    /// A tool that changes the task `task_id`, or else each of `task_ids`.
    pub fn task_action<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        about: &'static str,
        run: fn(&Runner, A) -> Result<String>,
    ) -> Self {
        let Self { schema, handler, .. } = Self::action(name, about, run);
        let handler: Box<ToolHandler> = Box::new(move |runner, mut given, warnings| {
            if let Some(tasks) = arguments::take(&mut given, "task_ids") {
                given.insert("task_id".to_owned(), tasks.to_string().into());
            }
            handler(runner, given, warnings)
        });
        Self { name, about, schema, effect: Effect::Writes, handler }
    }

    pub fn that(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    /// For a tool whose result can be long.
    pub fn listing_offset(mut self) -> Self {
        self.schema["properties"][OFFSET] =
            json!({ "type": "integer", "description": "The offset that the last result gave" });
        self
    }

    /// It still accepts the `unlisted` arguments.
    pub fn describe(&self, unlisted: &[&str]) -> rmcp::model::Tool {
        let mut schema = self.schema.clone();
        if let Some(properties) = schema["properties"].as_object_mut() {
            properties.retain(|name, _| !unlisted.contains(&name.as_str()));
        }
        let annotations = rmcp::model::ToolAnnotations::new()
            .read_only(self.effect == Effect::Reads)
            .destructive(matches!(self.effect, Effect::Destroys | Effect::Imports))
            .open_world(matches!(self.effect, Effect::Exports | Effect::Imports));
        rmcp::model::Tool::new(self.name, self.about, schema).with_annotations(annotations)
    }

    pub fn listing_agent(mut self) -> Self {
        self.schema["properties"][AGENT] = json!({ "type": "string", "description": "Your name" });
        self
    }

    pub fn call(
        &self,
        runner: &Runner,
        mut given: Map<String, Value>,
        warnings: &mut Vec<Error>,
    ) -> Result<String> {
        if self.effect != Effect::Reads {
            let made =
                |_| "The whole change was made, so do not repeat it; todo_list shows the tasks".to_owned();
            return Ok(paging::page(&self.call_unbounded(runner, given, warnings)?, 0, RESULT_BYTES, made));
        }
        let offset =
            arguments::take(&mut given, OFFSET).map_or(Ok(0), |offset| text_of(offset).trim().parse());
        let offset = offset.map_err(|_| {
            Kind::Invalid.because("offset is not a whole number", "give the one from the last result")
        })?;
        let again = |next: usize| format!("For the rest, call {} again with \"{OFFSET}\": {next}", self.name);
        Ok(paging::page(&self.call_unbounded(runner, given, warnings)?, offset, RESULT_BYTES, again))
    }

    pub fn call_unbounded(
        &self,
        runner: &Runner,
        given: Map<String, Value>,
        warnings: &mut Vec<Error>,
    ) -> Result<String> {
        (self.handler)(runner, given, warnings)
    }
}
