//! The server's standard input and output. The SDK ignores a line that is not JSON, which would leave the
//! client waiting for ever, so such a line is answered here.

use std::io;
use std::sync::Arc;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream, Stdout};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use crate::model::limits;

const PARSE_ERROR: i32 = -32700;
/// A longer line is passed on in parts, for the SDK to refuse.
const LINE_BYTES: u64 = 4 * limits::FILE_BYTES as u64;

/// The SDK's end of the connection, and a task that ends once all its output has been written.
pub fn connect() -> (DuplexStream, JoinHandle<io::Result<()>>) {
    let (sdk, ours) = tokio::io::duplex(64 << 10);
    let (replies, requests) = tokio::io::split(ours);
    let stdout = Arc::new(Mutex::new(tokio::io::stdout()));
    tokio::spawn(pass_requests(requests, Arc::clone(&stdout)));
    let writing = tokio::spawn(async move {
        let mut lines = BufReader::new(replies).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            write_line(&stdout, line).await?;
        }
        Ok(())
    });
    (sdk, writing)
}

async fn pass_requests(mut sdk: impl AsyncWrite + Unpin, stdout: Arc<Mutex<Stdout>>) -> io::Result<()> {
    let (mut stdin, mut starts_line) = (BufReader::new(tokio::io::stdin()), true);
    loop {
        let mut part = Vec::new();
        if (&mut stdin).take(LINE_BYTES).read_until(b'\n', &mut part).await.unwrap_or(0) == 0 {
            return sdk.shutdown().await;
        }
        let is_line = std::mem::replace(&mut starts_line, part.ends_with(b"\n")) && starts_line;
        let content = part.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&part).trim_ascii();
        match is_line.then(|| parse_error(content)).flatten() {
            Some(why) => {
                let error = json!({ "code": PARSE_ERROR, "message": format!("Parse error: {why}") });
                let reply = json!({ "jsonrpc": "2.0", "id": null, "error": error });
                write_line(&stdout, reply.to_string().into_bytes()).await?;
            }
            None => sdk.write_all(&part).await?,
        }
    }
}

fn parse_error(line: &[u8]) -> Option<serde_json::Error> {
    // Only parsing the whole value finds a bad escape or bad UTF-8 inside a string.
    serde_json::from_slice::<serde_json::Value>(line).err().filter(|_| !line.is_empty())
}

async fn write_line(stdout: &Mutex<Stdout>, mut line: Vec<u8>) -> io::Result<()> {
    line.push(b'\n');
    let mut stdout = stdout.lock().await;
    stdout.write_all(&line).await?;
    stdout.flush().await
}
