//! The board's port and token. Both are kept for the next run, so that a page which is still open can reconnect.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::BoardOptions;
use crate::model::{Error, Kind, Result};
use crate::platform::{Existing, write_whole};
use crate::store::random;

const TOKEN_DIGITS: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct BoardAddress {
    port: u16,
    pub token: String,
}

/// The file that keeps the address. Of several boards that run at once, only the first has it.
pub struct AddressFile {
    path: PathBuf,
    _lock: File,
}

impl AddressFile {
    pub fn take(path: &Path) -> Result<Self> {
        let lock = path.with_file_name(format!("{}-lock", path.file_name().unwrap_or_default().display()));
        let failed = |error| Error::io(format_args!("lock {}", lock.display()), &error);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
        let file = File::create(&lock).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), _lock: file }),
            Err(TryLockError::Error(error)) => Err(failed(error)),
            Err(TryLockError::WouldBlock) => Err(Kind::Exists.because(
                "another board is running for this project",
                BoardAddress::read(path)
                    .map_or("use that one".to_owned(), |other| format!("use that one, at {}", other.url())),
            )),
        }
    }

    /// Only its owner can read it.
    pub fn save(&self, address: &BoardAddress) -> Result<()> {
        write_privately(&self.path, &serde_json::json!(address).to_string())
    }
}

fn write_privately(path: &Path, content: &str) -> Result<()> {
    let failed = |error| Error::io(format_args!("write {}", path.display()), &error);
    write_whole(path, Existing::Replace, |mut draft| draft.write_all(content.as_bytes()).map_err(failed))
}

impl BoardAddress {
    pub fn listen(options: &BoardOptions, file: Option<&AddressFile>) -> Result<(TcpListener, Self)> {
        let last = file.and_then(|file| Self::read(&file.path)).filter(|_| !options.wants_new_address);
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

    /// Writes a page that leads to the board, and that only its owner can read. Any user can read a browser's
    /// command line, so the browser is given this page in place of the address.
    pub fn write_redirect(&self, page: &Path) -> Result<()> {
        let url = self.url();
        let html = maud::html! {
            (maud::DOCTYPE)
            meta charset="utf-8";
            meta http-equiv="refresh" content={ "0;url=" (url) };
            title { "crumbfs" }
            a href=(url) { "Open the board" }
        };
        write_privately(page, &html.into_string())
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }
}
