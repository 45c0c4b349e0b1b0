//! `edit` with no option: `task.md` in the user's editor.

use std::io::Write;

use crate::cli::input::read_file;
use crate::cli::output::Output;
use crate::commands::Runner;
use crate::commands::task::edit::{OpenDefinition, SaveDefinition};
use crate::model::{Error, Kind, Result};
use crate::platform::programs;
use crate::view::task::task_line::TaskLines;

pub fn edit(runner: &Runner, tasks: Vec<String>, output: &Output) -> Result<()> {
    let mut edited = TaskLines::default();
    for task in tasks {
        edited.0.extend(edit_one(runner, task)?.0);
        output.warnings(&runner.take_warnings());
    }
    output.view(&edited)
}

/// Text that cannot be saved stays in its temporary file.
fn edit_one(runner: &Runner, task: String) -> Result<TaskLines> {
    let opened = runner.run(OpenDefinition { task })?;
    let failed = |error| Error::io("run the editor", &error);
    let prefix = format!("task-{}-", opened.id);
    let mut draft = tempfile::Builder::new().prefix(&prefix).suffix(".md").tempfile().map_err(failed)?;
    draft.write_all(&opened.content).map_err(failed)?;
    // On Windows an editor cannot save a file that is still open here.
    let mut draft = draft.into_temp_path();
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    if !programs::editor(editor.as_deref(), &draft).status().map_err(failed)?.success() {
        return Err(
            Kind::Unavailable.because("the editor failed, so nothing was saved", "check $VISUAL and $EDITOR")
        );
    }
    read_file(&draft).and_then(|content| runner.run(SaveDefinition { opened, content })).map_err(
        |mut error| {
            draft.disable_cleanup(true);
            error.fix = format!("{}; your text is in {}", error.fix, draft.display());
            error
        },
    )
}
