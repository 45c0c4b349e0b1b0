//! Running one program to its end, and leaving nothing of it behind.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use super::minder::Minder;
use crate::model::run::ending::ProgramEnd;
use crate::model::time::Span;
use crate::model::{Error, Result};
use crate::platform::process_tree::ProcessTree;

const POLL: Duration = Duration::from_millis(20);
/// A process that could not be ended may keep the output open for ever.
const LAST_OUTPUT: Duration = Duration::from_secs(2);
/// A longer line is taken for several.
const LINE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Output,
    Errors,
}

pub trait Onlooker {
    fn read_line(&mut self, stream: Stream, line: &str);

    /// Asked again and again. Returns why to end the program now, if it must end.
    fn look(&mut self, last_output: Instant) -> Option<ProgramEnd>;
}

pub fn run(
    mut command: Command,
    input: String,
    timeout: Span,
    minder: &Minder,
    onlooker: &mut dyn Onlooker,
) -> Result<ProgramEnd> {
    let name = command.get_program().display().to_string();
    let failed = |error| Error::io(format_args!("run {name}"), &error);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tree = ProcessTree::start(&mut command).map_err(failed)?;
    let pipe = tree.child.stdin.take();
    std::thread::spawn(move || pipe.map(|mut pipe| pipe.write_all(input.as_bytes())));
    let (sender, blocks) = mpsc::sync_channel(64);
    forward(tree.child.stdout.take(), Stream::Output, sender.clone());
    forward(tree.child.stderr.take(), Stream::Errors, sender.clone());

    let mut lines = LineCutter::default();
    let began = Instant::now();
    let mut last_output = began;
    let end = loop {
        if let Ok((stream, block)) = blocks.recv_timeout(POLL) {
            last_output = Instant::now();
            lines.add(stream, &block, onlooker);
        }
        minder.note_watching();
        if let Some(code) = tree.exit_code().map_err(failed)? {
            break ProgramEnd::Exited(code);
        }
        if minder.must_stop() {
            break ProgramEnd::Stopped;
        }
        if began.elapsed() > timeout.duration() {
            break ProgramEnd::TimedOut(timeout);
        }
        if let Some(end) = onlooker.look(last_output) {
            break end;
        }
    };
    drop(tree);
    drop(sender);
    let deadline = Instant::now() + LAST_OUTPUT;
    while let Some(left) = deadline.checked_duration_since(Instant::now())
        && let Ok((stream, block)) = blocks.recv_timeout(left)
    {
        lines.add(stream, &block, onlooker);
    }
    lines.finish(onlooker);
    Ok(end)
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, sender: SyncSender<(Stream, Vec<u8>)>) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let mut block = vec![0; 1 << 16];
        while let Ok(size @ 1..) = pipe.read(&mut block)
            && sender.send((stream, block[..size].to_vec())).is_ok()
        {}
    });
}

/// For each stream, the line that has begun.
#[derive(Default)]
struct LineCutter([Vec<u8>; 2]);

impl LineCutter {
    fn add(&mut self, stream: Stream, block: &[u8], onlooker: &mut dyn Onlooker) {
        let line = &mut self.0[stream as usize];
        for part in block.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(part);
            if part.ends_with(b"\n") || line.len() > LINE_BYTES {
                onlooker.read_line(stream, String::from_utf8_lossy(line).trim_end());
                line.clear();
            }
        }
    }

    fn finish(mut self, onlooker: &mut dyn Onlooker) {
        for stream in [Stream::Output, Stream::Errors] {
            if !self.0[stream as usize].is_empty() {
                self.add(stream, b"\n", onlooker);
            }
        }
    }
}
