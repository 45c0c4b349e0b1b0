//! Reading the end of a host's transcript. No copy of it is kept, and all that is taken from it is masked.

use std::path::Path;
use std::time::Duration;

use super::Host;
use super::adapter::TranscriptFormat;
use super::input::parse_object;
use crate::local::file_times::changed_at;
use crate::model::secrets::KnownValues;
use crate::model::session::Session;
use crate::model::task::name::MOUNT_POINT;
use crate::model::time::Time;
use crate::model::trail::keeping::{DETAIL_BYTES, WORDS_BYTES, keepable_ends};
use crate::model::trail::transcript::{Transcript, TranscriptEnd};
use crate::platform::{read_end, within};
use crate::store::Transcripts;

const END_BYTES: u64 = 1 << 20;
/// Codex gives its last hook one second.
const TIME_LIMIT: Duration = Duration::from_millis(500);

pub struct HostTranscripts {
    /// Gives the secrets in this process's environment.
    pub secrets: fn() -> KnownValues,
}

impl Transcripts for HostTranscripts {
    fn read(&self, session: &Session, since: Time) -> Transcript {
        let (Ok(host), Some(path)) = (session.host.parse(), &session.transcript) else {
            return Transcript::Absent;
        };
        let path = Path::new(path);
        if !is_outside_mounts(path) || changed_at(path) < Some(since) {
            return Transcript::Absent;
        }
        read(host, path, &(self.secrets)())
    }

    fn alone_show_limits(&self, host: &str) -> bool {
        let format = host.parse().ok().and_then(|host: Host| host.adapter().transcript_format());
        format.is_some_and(|format| format.has_what_hooks_lack)
    }
}

/// A mount must never wait on itself.
fn is_outside_mounts(path: &Path) -> bool {
    path.is_absolute() && !path.iter().any(|part| part == MOUNT_POINT)
}

pub fn read(host: Host, path: &Path, known: &KnownValues) -> Transcript {
    let Some(format) = host.adapter().transcript_format().filter(|_| is_outside_mounts(path)) else {
        return Transcript::Absent;
    };
    let path = path.to_owned();
    match within(TIME_LIMIT, move || read_end(&path, END_BYTES).map(|bytes| parse(format, &bytes))) {
        Some(Ok(Transcript::Read(end))) => Transcript::Read(masked(end, known)),
        Some(Ok(unread)) => unread,
        Some(Err(_)) | None => Transcript::Absent,
    }
}

fn parse(format: TranscriptFormat, bytes: &[u8]) -> Transcript {
    // The first line may have lost its start.
    let cut_lines = usize::from(bytes.len() as u64 == END_BYTES);
    let lines =
        bytes.split(|byte| *byte == b'\n').skip(cut_lines).filter(|line| !line.trim_ascii().is_empty());
    let mut end = TranscriptEnd::default();
    let mut shape = Transcript::Absent;
    let mut is_known = false;
    for line in lines {
        shape = Transcript::OfUnknownShape;
        is_known |= (format.add_line)(&mut end, &parse_object(line));
    }
    if is_known { Transcript::Read(end) } else { shape }
}

fn masked(mut end: TranscriptEnd, known: &KnownValues) -> TranscriptEnd {
    end.drop_needless_remarks();
    for remark in &mut end.remarks {
        remark.text = keepable_ends(&remark.text, WORDS_BYTES, known);
    }
    for call in &mut end.calls {
        call.detail = keepable_ends(&call.detail, DETAIL_BYTES, known);
    }
    end.stop = end.stop.map(|stop| stop.masked(known));
    end
}
