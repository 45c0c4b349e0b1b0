//! Showing a run: a line for each event, and at a terminal a live line for each worker below those.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::cli::globals::Globals;
use crate::cli::output::Output;
use crate::cli::project::Project;
use crate::commands::session::IsTreeInUse;
use crate::fuse;
use crate::model::task::name::MOUNT_POINT;
use crate::model::time::Time;
use crate::model::{TaskId, text};
use crate::platform::{self, user};
use crate::supervisor::Console;
use crate::supervisor::events::RunEvent;

pub struct RunConsole<'c> {
    globals: &'c Globals,
    output: &'c Output,
    screen: MultiProgress,
    lines: RefCell<HashMap<TaskId, ProgressBar>>,
}

#[derive(Serialize)]
struct TimedEvent<'e> {
    #[serde(flatten)]
    event: &'e RunEvent,
    at: Time,
}

impl<'c> RunConsole<'c> {
    pub fn new(globals: &'c Globals, output: &'c Output) -> Self {
        // indicatif itself draws only on a terminal.
        let target = if output.json { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stdout() };
        Self { globals, output, screen: MultiProgress::with_draw_target(target), lines: RefCell::default() }
    }

    fn new_line(&self) -> ProgressBar {
        let style = ProgressStyle::with_template("{elapsed:>4} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line =
            self.screen.add(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear));
        line.enable_steady_tick(Duration::from_secs(1));
        line
    }
}

impl Console for RunConsole<'_> {
    fn announce(&self, event: &RunEvent) {
        let at = platform::now();
        let mut line = event.to_string();
        if !line.is_empty() {
            line = format!("{} {line}", at.format("%H:%M:%S", &user::time_zone()));
        }
        // A full disk under the output must not stop the work.
        let _ = self.screen.suspend(|| self.output.either(&TimedEvent { event, at }, line));
    }

    fn show_worker(&self, task: TaskId, line: Option<String>) {
        let mut lines = self.lines.borrow_mut();
        match line {
            Some(line) => lines
                .entry(task)
                .or_insert_with(|| self.new_line())
                .set_message(text::one_line(&line).into_owned()),
            None => drop(lines.remove(&task)),
        }
    }

    fn end_mount(&self, tree: &Path) {
        end_mount(tree);
    }

    fn is_in_use(&self, tree: &Path) -> bool {
        let has_session =
            || Project::around(self.globals, tree, None)?.open_quietly()?.run(IsTreeInUse { except: None });
        let is_own_folder = std::env::current_dir().is_ok_and(|here| here.starts_with(tree));
        is_own_folder || has_session().unwrap_or(true) || fuse::end(&tree.join(MOUNT_POINT)).is_err()
    }
}

pub fn end_mount(tree: &Path) {
    let _ = fuse::end(&tree.join(MOUNT_POINT));
}
