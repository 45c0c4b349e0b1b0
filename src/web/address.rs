//! The board's port and token. Both are kept for the next run, so that a page which is still open can reconnect.

use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Options;
use crate::model::{Error, Kind, Result};
use crate::platform::{Existing, write_whole};
use crate::store::random;

const TOKEN_DIGITS: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct Address {
    port: u16,
    pub token: String,
}

impl Address {
    pub fn listen(options: &Options) -> Result<(TcpListener, Self)> {
        let last = Self::read(&options.address_file).filter(|_| !options.wants_new_address);
        let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match options.port {
            Some(port) => bind(port),
            None => last.as_ref().and_then(|last| bind(last.port).ok()).map_or_else(|| bind(0), Ok),
        };
        let cannot_listen = |error: std::io::Error| {
            let kind = if error.kind() == ErrorKind::AddrInUse { Kind::Exists } else { Kind::Unavailable };
            let cause = format!("cannot listen on 127.0.0.1:{}: {error}", options.port.unwrap_or(0));
            kind.because(cause, "name another port, or leave --port out to get a free one")
        };
        let listener = listener.map_err(cannot_listen)?;
        let port = listener.local_addr().map_err(cannot_listen)?.port();
        // If another program has the last port, an open page may have sent it the token.
        let token = match last.filter(|last| last.port == port) {
            Some(last) => last.token,
            None => format!("{:016x}{:016x}", random()?, random()?),
        };
        Ok((listener, Self { port, token }))
    }

    fn read(file: &Path) -> Option<Self> {
        let last: Self = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        let is_token =
            last.token.len() == TOKEN_DIGITS && last.token.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_token.then_some(last)
    }

    /// Only its owner can read the file.
    pub fn remember(&self, file: &Path) -> Result<()> {
        let failed = |error| Error::io(format_args!("write {}", file.display()), &error);
        let json = serde_json::json!(self).to_string();
        let saved = file.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed).and_then(|()| {
            write_whole(file, Existing::Replace, |mut draft| draft.write_all(json.as_bytes()).map_err(failed))
        });
        saved.map_err(|error| error.at("the next run will have another address"))
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }
}
