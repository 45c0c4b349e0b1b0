//! `--watch`: showing a view again whenever it changes.

use std::fmt::Display;
use std::time::Duration;

use super::output::Output;
use crate::commands::{Command, Runner};
use crate::model::Result;
use crate::model::time::Span;

/// A view can change with no change to the store, as when a process dies. So it is also checked `every` so often.
/// `if_empty` shows that the last item has gone.
pub fn show<C: Command<Output: Display> + Clone>(
    runner: &Runner,
    command: &C,
    every: Span,
    if_empty: &str,
    output: &Output,
    mut at_each_check: impl FnMut(),
) -> Result<()> {
    let (mut seen, mut shown) = (None, None);
    let is_screen = output.is_terminal && !output.json;
    loop {
        let state = Some(runner.read(|reader| Ok((reader.head()?, reader.now.0 / every.millis())))?);
        if std::mem::replace(&mut seen, state) != state {
            at_each_check();
            let view = runner.run(command.clone())?;
            let text = view.to_string();
            if shown.as_ref() != Some(&text) {
                output.raw(if is_screen { b"\x1b[H\x1b[2J" } else { b"" })?;
                output.either(&view, if text.is_empty() { if_empty } else { &text })?;
                output.explain_glyphs(&text);
                shown = Some(text);
            }
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}
