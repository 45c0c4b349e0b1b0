//! The secrets that a process was given in its environment.

use super::looks::{self, Look, look};
use super::names::{self, Meaning};
use super::urls;

/// Values that are masked wherever they stand.
#[derive(Clone, Default)]
pub struct KnownValues {
    values: Vec<String>,
}

impl KnownValues {
    /// Keeps the values of the variables that are named like secrets, and the passwords in URLs.
    pub fn of_variables(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut values = Vec::new();
        for (name, value) in variables {
            let value = value.trim();
            let is_secret = match names::meaning(&name) {
                Meaning::Password | Meaning::Token => true,
                Meaning::Unclear => look(value) >= Look::Mixed,
                Meaning::Harmless => false,
            };
            if is_secret {
                values.push(value.to_owned());
            }
            values.extend(urls::passwords(value).into_iter().map(str::to_owned));
        }
        values.retain(|value| is_distinctive(value));
        Self { values }
    }

    pub(super) fn occurrences<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.values.iter().flat_map(|value| text.matches(value.as_str())).collect()
    }
}

/// Whether ordinary text is unlikely to hold the value by chance.
fn is_distinctive(value: &str) -> bool {
    match look(value) {
        // Base64 may start with a slash, as a path does.
        Look::StandIn => looks::is_random(value),
        Look::Ordinary => value.len() >= 16,
        Look::Word => value.len() >= 8 && !urls::is_example(value),
        Look::Opaque | Look::Numbered | Look::Mixed | Look::Unmistakable => true,
    }
}
