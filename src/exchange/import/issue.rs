//! Another tracker's issues, in the one shape that every importer produces.

use super::json::{Object, text_of};
use crate::model::field::Field;
use crate::model::state::Status;
use crate::model::text;

#[derive(Default)]
pub struct Batch {
    pub format: &'static str,
    pub issues: Vec<Issue>,
    /// The ids of issues that their tracker has deleted.
    pub deleted: Vec<String>,
    pub memories: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Issue {
    pub id: String,
    pub title: String,
    pub body: String,
    pub status: Status,
    pub reason: Option<String>,
    /// As the tracker wrote them: one for a single value, several for a list.
    pub values: Vec<(Field, String)>,
    pub links: Vec<(Field, String)>,
    pub notes: Option<String>,
    pub comments: Vec<String>,
    /// Whatever maps to none of our fields. It goes under `imported:` in the front matter.
    pub rest: Object,
}

impl Issue {
    /// An unknown status becomes `paused`, so the task is outstanding but not offered as ready.
    pub fn set_status(&mut self, written: &str) {
        match Status::from_word(written) {
            Some(status) => self.status = status,
            None => {
                (self.status, self.reason) =
                    (Status::Paused, Some(text::one_line(&text::shorten(written, 200)).into_owned()))
            }
        }
    }

    /// Sets an added field from an entry of `rest`. The value also stays in `rest`, where the first release
    /// kept it. Otherwise `task.md` would look changed at the source, and a second import would undo edits
    /// made here.
    pub fn copy_from_rest(&mut self, field: Field, keys: &[&str]) {
        let value = keys.iter().find_map(|key| text_of(self.rest.get(*key)));
        self.values.extend(value.map(|value| (field, value)));
    }

    pub fn add_comment(&mut self, who_and_when: &[Option<String>], body: &str) {
        let heading = text::join(who_and_when.iter().flatten(), ", ");
        self.comments.push(if heading.is_empty() { body.to_owned() } else { format!("[{heading}] {body}") });
    }
}
