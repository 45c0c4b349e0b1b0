//! The arguments that narrow a choice of ready tasks.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::commands::arguments::words;
use crate::model::Result;
use crate::model::task::field::Field;
use crate::model::task::filter::Filter;
use crate::ops::task;
use crate::store::Reader;

#[derive(Args, Default, Deserialize, JsonSchema)]
pub struct FilterArguments {
    /// Only tasks with all of these labels
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',')]
    #[serde(rename = "tags", default, deserialize_with = "words")]
    pub labels: Vec<String>,
    /// Only tasks of this type
    #[arg(long = "type", value_name = "TYPE")]
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Only tasks anywhere below this one
    #[arg(long, value_name = "TASK")]
    pub parent: Option<String>,
}

impl FilterArguments {
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.kind.is_none() && self.parent.is_none()
    }

    pub(in crate::commands) fn parse(&self, reader: &Reader) -> Result<Filter> {
        Ok(Filter {
            labels: Field::Labels.parse_absolute(&self.labels.join(","), reader.zone())?,
            kind: Field::Type.parse_absolute(self.kind.as_deref().unwrap_or_default(), reader.zone())?.pop(),
            below: self
                .parent
                .as_ref()
                .map(|parent| task::lookup(reader, parent))
                .transpose()?
                .map(|task| task.id),
        })
    }
}
