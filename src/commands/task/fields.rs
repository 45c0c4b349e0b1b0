//! A task's fields as arguments. The flags and the JSON schema both come from the field table, by name.

use std::borrow::Cow;

use clap::{Arg, ArgAction, ArgMatches};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use crate::commands::arguments::text_of;
use crate::model::calendar::Calendar;
use crate::model::task::field::Field;
use crate::model::task::record::DEFINITION;
use crate::model::{Result, TaskId, text};
use crate::ops::task::definition;
use crate::store::Tx;

#[derive(Clone, Debug, Default)]
pub struct FieldArguments {
    given: Vec<(Field, String)>,
    /// Whether a `due` that is no date is kept as text, as it is in front matter. MCP keeps it, and a flag
    /// refuses it.
    keeps_due_text: bool,
}

impl FieldArguments {
    /// As if each were given as a flag.
    pub fn new(given: Vec<(Field, String)>) -> Self {
        Self { given, keeps_due_text: false }
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    /// The file of a task that these arguments change.
    pub(in crate::commands) fn file_name(&self) -> &'static str {
        match self.given[..] {
            [(field, _)] => field.name(),
            _ => DEFINITION,
        }
    }

    /// The canonical items of each field, except a `due` that is left for [`save_due_text`](Self::save_due_text).
    pub(in crate::commands) fn parse(&self, calendar: &Calendar) -> Result<Vec<(Field, Vec<String>)>> {
        let mut parsed = Vec::new();
        for (field, written) in &self.given {
            match field.parse(written, calendar) {
                Ok(items) => parsed.push((*field, items)),
                Err(_) if *field == Field::Due && self.keeps_due_text => {}
                Err(error) => return Err(error),
            }
        }
        Ok(parsed)
    }

    /// Keeps a `due` that is no date. Call it after setting the parsed fields.
    pub(in crate::commands) fn save_due_text(&self, tx: &mut Tx, id: TaskId) -> Result<()> {
        let Some((_, written)) = self.given.iter().find(|(field, _)| *field == Field::Due) else {
            return Ok(());
        };
        match Field::Due.parse(written, &tx.calendar()) {
            Ok(_) => Ok(()),
            Err(error) => definition::keep_due_text(tx, id, written, error),
        }
    }
}

fn flag(field: Field) -> Arg {
    let spec = field.spec();
    let value_name = match (field.is_link(), field.is_list()) {
        _ if field.is_date() => "DATE",
        (true, true) => "TASKS",
        (true, false) => "TASK",
        (false, true) => "WORDS",
        (false, false) => "VALUE",
    };
    Arg::new(spec.name)
        .long(spec.name)
        .short(spec.short_flag)
        .aliases(spec.flag_alias)
        .value_name(value_name)
        .help(spec.help)
        .help_heading("Fields (an empty value clears one)")
        .action(ArgAction::Append)
        .allow_negative_numbers(true)
}

impl clap::Args for FieldArguments {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Field::all().map(flag))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for FieldArguments {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let given = |field: Field| Some((field, text::join(matches.get_many::<String>(field.name())?, ", ")));
        Ok(Self { given: Field::all().filter_map(given).collect(), keeps_due_text: false })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl<'de> Deserialize<'de> for FieldArguments {
    fn deserialize<D: Deserializer<'de>>(json: D) -> std::result::Result<Self, D::Error> {
        let mut arguments = Map::deserialize(json)?;
        let given = |field: Field| Some((field, text_of(arguments.remove(field.spec().json_name)?)));
        Ok(Self { given: Field::all().filter_map(given).collect(), keeps_due_text: true })
    }
}

impl JsonSchema for FieldArguments {
    fn schema_name() -> Cow<'static, str> {
        "Fields".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let property = |field: Field| {
            let spec = field.spec();
            let schema = match spec.is_json_array {
                true => json!({ "type": "array", "items": { "type": "string" }, "description": spec.help }),
                false => json!({ "type": "string", "description": spec.help }),
            };
            (spec.json_name.to_owned(), schema)
        };
        json_schema!({ "type": "object", "properties": Field::all().map(property).collect::<Map<String, Value>>() })
    }
}
