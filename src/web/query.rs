//! A page's name and its query, which hold all that the page shows: filters, search and paging.

use std::collections::BTreeMap;

use crate::commands::board::ChoiceArguments;
use crate::commands::views::FilterArguments;

/// No page shows more than this many of anything.
pub const MAX_SHOWN: usize = 2000;

#[derive(Clone)]
pub struct PageQuery {
    pub page: String,
    values: BTreeMap<String, String>,
}

impl PageQuery {
    pub fn parse(page: &str, query: &str) -> Self {
        let pairs = form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.trim().is_empty());
        Self {
            page: page.to_owned(),
            values: pairs.map(|(key, value)| (key.into_owned(), value.trim().to_owned())).collect(),
        }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.values.get(key).cloned()
    }

    /// How many to show of a list whose pages have this size.
    pub fn shown(&self, key: &str, page_size: usize) -> usize {
        self.get(key).and_then(|count| count.parse().ok()).unwrap_or(page_size).clamp(1, MAX_SHOWN)
    }

    pub fn filter(&self) -> FilterArguments {
        FilterArguments {
            labels: self.get("label").into_iter().collect(),
            kind: self.get("type"),
            parent: self.get("parent"),
        }
    }

    pub fn choice(&self) -> ChoiceArguments {
        ChoiceArguments {
            filter: self.filter(),
            priority: self.get("priority"),
            owner: self.get("owner"),
            words: self.get("q"),
        }
    }

    /// A link to the same page with one value changed.
    pub fn with(&self, key: &str, value: impl ToString) -> String {
        let mut values = self.values.clone();
        values.insert(key.to_owned(), value.to_string());
        format!(
            "./{}?{}",
            self.page,
            form_urlencoded::Serializer::new(String::new()).extend_pairs(values).finish()
        )
    }
}
