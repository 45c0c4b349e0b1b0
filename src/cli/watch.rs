//! `--watch`: showing a view again whenever it changes.

use std::time::Duration;

use super::output::Output;
use crate::commands::Runner;
use crate::commands::views::ShowRoster;
use crate::model::Result;

pub fn roster(runner: &Runner, output: &Output) -> Result<()> {
    let (mut seen, mut shown) = (None, String::new());
    loop {
        // A deferral runs out with no change to the store, so the roster is also checked once a minute.
        let state = Some(runner.read(|reader| Ok((reader.head()?, reader.now.0 / 60_000)))?);
        if std::mem::replace(&mut seen, state) != state {
            let roster = runner.run(ShowRoster {})?;
            if std::mem::replace(&mut shown, roster.to_string()) != shown {
                output.raw(if output.is_terminal && !output.json { b"\x1b[H\x1b[2J" } else { b"" })?;
                output.view(&roster)?;
            }
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}
