//! A task's fields as arguments. The flags and the JSON schema both come from the field table, by name.

use std::borrow::Cow;

use clap::{Arg, ArgAction, ArgMatches};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use crate::commands::arguments::text_of;
use crate::model::calendar::Calendar;
use crate::model::task::definition;
use crate::model::task::field::Field;
use crate::model::task::record::{DEFINITION, TaskFile};
use crate::model::{Error, Result, TaskId, text};
use crate::ops;
use crate::store::Tx;

#[derive(Clone, Debug, Default)]
pub struct FieldArguments {
    given: Vec<(Field, String)>,
    /// Whether a value that an added field cannot parse is kept as text, as it is in front matter. This is
    /// true for MCP, where a call with an unknown argument must keep succeeding. A flag refuses such a value.
    keeps_unparsed: bool,
}

impl FieldArguments {
    /// As if each were given as a flag.
    pub fn new(given: Vec<(Field, String)>) -> Self {
        Self { given, keeps_unparsed: false }
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    /// The file of a task that these arguments change.
    pub(in crate::commands) fn file_name(&self) -> &'static str {
        match self.given[..] {
            [(field, _)] if !field.is_added() => field.name(),
            _ => DEFINITION,
        }
    }

    fn is_unparsed(&self, (field, written): &(Field, String), calendar: &Calendar) -> bool {
        self.keeps_unparsed && field.is_added() && field.parse(written, calendar).is_err()
    }

    /// The canonical items of each field, except those for [`save_unparsed`](Self::save_unparsed).
    pub(in crate::commands) fn parse(&self, calendar: &Calendar) -> Result<Vec<(Field, Vec<String>)>> {
        let parsed = self.given.iter().filter(|given| !self.is_unparsed(given, calendar));
        parsed.map(|(field, written)| Ok((*field, field.parse(written, calendar)?))).collect()
    }

    /// Updates the lines of added fields that hold text and no value. Call it after setting the parsed fields.
    pub(in crate::commands) fn save_unparsed(&self, tx: &mut Tx, id: TaskId) -> Result<()> {
        for (field, written) in self.given.iter().filter(|(field, _)| field.is_added()) {
            let record = tx.record(id)?;
            let has_line =
                definition::has_entry(&record.file(TaskFile::Definition).unwrap_or_default(), field.name());
            let line = match (field.parse(written, &tx.calendar()), record.field(*field).is_empty()) {
                (Err(_), true) => Some(written.as_str()),
                (Err(error), false) => {
                    let cause = format!("{}, so {} keeps its value", error.cause, field.name());
                    ops::task::definition::warn(tx, id, Error { cause, ..error })?;
                    continue;
                }
                // The field was cleared, and its line was only text.
                (Ok(_), true) if has_line => None,
                (Ok(_), _) => continue,
            };
            ops::task::definition::rewrite(tx, id, |source| definition::with_unparsed(source, *field, line))?;
        }
        Ok(())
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
        Ok(Self { given: Field::all().filter_map(given).collect(), keeps_unparsed: false })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl<'de> Deserialize<'de> for FieldArguments {
    fn deserialize<D: Deserializer<'de>>(json: D) -> std::result::Result<Self, D::Error> {
        let mut arguments = Map::deserialize(json)?;
        let given = |field: Field| Some((field, text_of(arguments.remove(field.spec().json_name)?)));
        Ok(Self { given: Field::all().filter_map(given).collect(), keeps_unparsed: true })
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
