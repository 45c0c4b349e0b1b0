//! The store as one Markdown page, for people to read.

use std::io::Write;

use crate::model::change::{Address, Scope};
use crate::model::record::{DEFINITION, TaskFile};
use crate::model::{Error, Result, text};
use crate::ops::task;
use crate::store::{Reader, Stage};
use crate::view::roster::Roster;
use crate::view::task_line::TaskLine;

/// Each file goes in a code block, with more backticks around it than any run of them inside it.
pub fn markdown(reader: &Reader, out: &mut dyn Write) -> Result<()> {
    let mut put = |page: String| {
        out.write_all(text::printable(&page).as_bytes())
            .map_err(|error| Error::io("write the export", &error))
    };
    let code_block = |title: &str, content: &str| {
        let fence = "`".repeat(content.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        format!("\n### {title}\n\n{fence}\n{}{fence}\n", text::ended(content))
    };
    let stored = |title: &str, address: Address| {
        Ok::<_, Error>(reader.text(&address)?.map(|content| code_block(title, &content)).unwrap_or_default())
    };
    put(format!("# Tasks\n\n{}", Roster::load(reader)?).replace('<', "&lt;"))?;
    for task in reader.tasks(&Stage::ALL)? {
        let heading = format!(
            "{}\n\nStatus: {}",
            TaskLine::new(reader, reader, &task)?,
            text::one_line(&task.state.status_line())
        );
        put(format!(
            "\n## {}{}\n",
            heading.replace('<', "&lt;"),
            if task.state.archived { " (archived)" } else { "" }
        ))?;
        put(reader
            .record(task.id)?
            .file(TaskFile::Definition)
            .map(|source| code_block(DEFINITION, &source))
            .unwrap_or_default())?;
        put(stored("notes", task::notes(task.id))?)?;
    }
    for (title, scope) in [("Context", Scope::Context), ("Memory", Scope::Memory)] {
        put(format!("\n# {title}\n"))?;
        reader
            .names(scope, "")?
            .iter()
            .try_for_each(|name| put(stored(&name.replace('<', "&lt;"), scope.address(name))?))?;
    }
    Ok(())
}
