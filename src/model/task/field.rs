//! The table of a task's fields. Files, front matter, plans, flags and MCP arguments all follow it.
//!
//! To add a field, add a variant and its row. To list or show it, also add it to the index's row, which takes a new
//! store format.

use jiff::tz::TimeZone;
use strum::{EnumIter, IntoEnumIterator};

use super::field_value::{self, ValueType};
use crate::model::calendar::Calendar;
use crate::model::{Result, text};

pub const DEFAULT_PRIORITY: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumIter)]
pub enum Field {
    Estimate,
    Priority,
    Sequence,
    Type,
    Labels,
    DeferUntil,
    Due,
    Needs,
    Parent,
    DiscoveredFrom,
    Related,
}

pub struct FieldSpec {
    /// The file, the key in front matter, and the flag.
    pub name: &'static str,
    /// Other keys that mean the same, as [`text::normalize`] writes them.
    synonyms: &'static [&'static str],
    value_type: ValueType,
    pub help: &'static str,
    /// The MCP argument.
    pub json_name: &'static str,
    pub is_json_array: bool,
    pub short_flag: Option<char>,
    pub flag_alias: Option<&'static str>,
}

/// The defaults for a row of the table.
const DEFAULTS: FieldSpec = FieldSpec {
    name: "",
    synonyms: &[],
    value_type: ValueType::Words,
    help: "",
    json_name: "",
    is_json_array: false,
    short_flag: None,
    flag_alias: None,
};

impl Field {
    pub const fn spec(self) -> &'static FieldSpec {
        match self {
            Self::Estimate => &FieldSpec {
                name: "estimate",
                synonyms: &["est", "estimated", "estimatedminutes"],
                value_type: ValueType::Single(field_value::estimate),
                help: "Such as 45m or 1h 30m",
                json_name: "estimate",
                short_flag: Some('e'),
                ..DEFAULTS
            },
            Self::Priority => &FieldSpec {
                name: "priority",
                synonyms: &["prio"],
                value_type: ValueType::Single(field_value::priority),
                help: "0 (most urgent) to 4",
                json_name: "priority",
                short_flag: Some('p'),
                ..DEFAULTS
            },
            Self::Sequence => &FieldSpec {
                name: "sequence",
                synonyms: &["seq"],
                value_type: ValueType::Single(field_value::sequence),
                help: "A number that orders the roster",
                json_name: "sequence",
                ..DEFAULTS
            },
            Self::Type => &FieldSpec {
                name: "type",
                synonyms: &["issuetype"],
                value_type: ValueType::Single(field_value::word),
                help: "A word, such as bug or epic",
                json_name: "type",
                ..DEFAULTS
            },
            Self::Labels => &FieldSpec {
                name: "labels",
                synonyms: &["label", "tags", "tag"],
                value_type: ValueType::Words,
                help: "Words, such as ui,api",
                json_name: "tags",
                is_json_array: true,
                flag_alias: Some("label"),
                ..DEFAULTS
            },
            Self::DeferUntil => &FieldSpec {
                name: "defer-until",
                synonyms: &["defer", "deferreduntil"],
                value_type: ValueType::Date(field_value::instant),
                help: "Not ready before this date, such as 2027-01-31, tomorrow, monday or +3d",
                json_name: "defer_until",
                ..DEFAULTS
            },
            Self::Due => &FieldSpec {
                name: "due",
                synonyms: &["duedate", "dueat"],
                value_type: ValueType::Date(field_value::date_or_time),
                help: "When it should be done, such as 2027-01-31, tomorrow, monday or +3d",
                json_name: "due",
                ..DEFAULTS
            },
            Self::Needs => &FieldSpec {
                name: "needs",
                synonyms: &["need", "dependson", "depends", "deps", "dependencies", "blockedby"],
                value_type: ValueType::Tasks,
                help: "Tasks that must close first",
                json_name: "needs",
                is_json_array: true,
                ..DEFAULTS
            },
            Self::Parent => &FieldSpec {
                name: "parent",
                synonyms: &["parentid", "parenttask"],
                value_type: ValueType::Task,
                help: "The task that contains this one",
                json_name: "parent",
                ..DEFAULTS
            },
            Self::DiscoveredFrom => &FieldSpec {
                name: "discovered-from",
                value_type: ValueType::Tasks,
                help: "Tasks during which this one was found",
                json_name: "discovered_from",
                ..DEFAULTS
            },
            Self::Related => &FieldSpec {
                name: "related",
                synonyms: &["relatedto", "relatesto"],
                value_type: ValueType::Tasks,
                help: "Tasks to cross-reference",
                json_name: "related",
                is_json_array: true,
                ..DEFAULTS
            },
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter()
    }

    /// The field that a key means, in any letter case and with any separators.
    pub fn from_key(key: &str) -> Option<Self> {
        let key = text::normalize(key);
        Self::all().find(|field| {
            let FieldSpec { name, synonyms, .. } = field.spec();
            name.chars().filter(|c| *c != '-').eq(key.chars()) || synonyms.contains(&key.as_str())
        })
    }

    pub fn name(self) -> &'static str {
        self.spec().name
    }

    pub fn is_list(self) -> bool {
        matches!(self.spec().value_type, ValueType::Words | ValueType::Tasks)
    }

    pub fn is_link(self) -> bool {
        matches!(self.spec().value_type, ValueType::Task | ValueType::Tasks)
    }

    pub fn is_date(self) -> bool {
        matches!(self.spec().value_type, ValueType::Date(_))
    }

    /// The canonical items of a value that was just typed. No items clears the field. A link may be an alias.
    pub fn parse(self, written: &str, calendar: &Calendar) -> Result<Vec<String>> {
        self.parse_absolute(
            self.resolve_date(written, calendar).as_deref().unwrap_or(written),
            &calendar.zone,
        )
    }

    /// Like [`parse`](Self::parse), but it refuses relative dates. It is for a value that was written at some
    /// other time, when `tomorrow` meant another day.
    pub fn parse_absolute(self, written: &str, zone: &TimeZone) -> Result<Vec<String>> {
        self.spec().value_type.parse(written, zone)
    }

    /// The text with a relative date, such as `tomorrow`, replaced by the date itself. `None` if it has none.
    pub fn resolve_date(self, written: &str, calendar: &Calendar) -> Option<String> {
        let value = self.is_date().then(|| field_value::bare(written))?;
        Some(written.replacen(&value, &calendar.relative_date(&value)?.to_string(), 1))
    }
}
