//! The board: pages that are rendered here, and a little script that keeps them current.
//!
//! Every path is `/TOKEN/NAME`, so links are relative and no cookie is needed. A page's script asks for the
//! [pulse](crate::view::board::pulse), and for the page again when that differs. It posts each change to `do`, as JSON.

mod access;
mod actions;
mod address;
mod markdown;
mod options;
mod pages;
mod query;
mod routes;
mod server;

use self::address::{AddressFile, BoardAddress};
pub use self::options::{BoardOptions, Started};
use self::routes::Site;
use crate::commands::{OnDemand, OpenStore};
use crate::model::{Error, Result};

/// Runs until the process is ended.
pub fn serve(
    open: Box<OpenStore>,
    options: BoardOptions,
    on_started: impl FnOnce(Started) -> Result<()>,
) -> Result<()> {
    let file = AddressFile::take(&options.address_file);
    let (listener, address) = BoardAddress::listen(&options, file.as_ref().ok())?;
    let unkept = file.as_ref().map_err(Error::clone).and_then(|file| file.save(&address)).err();
    let (url, mut warnings) = (
        address.url(),
        Vec::from_iter(unkept.map(|error| error.at("this address is not kept for the next run"))),
    );
    if options.opens_browser
        && let Err(error) = open_browser(&address, &options)
    {
        warnings
            .push(Error { fix: "open the address yourself".to_owned(), ..error.at("no browser was opened") });
    }
    on_started(Started { url, warnings })?;
    let BoardOptions { project, is_read_only, .. } = options;
    server::run(
        listener,
        Site {
            store: OnDemand::new(open),
            token: address.token,
            project,
            is_read_only,
            settled_work: Default::default(),
        },
    )
}

fn open_browser(address: &BoardAddress, options: &BoardOptions) -> Result<()> {
    let mut page = options.address_file.clone().into_os_string();
    page.push(".html");
    address.write_redirect(page.as_ref())?;
    open::that_detached(&page).map_err(|error| Error::io("start it", &error))
}

#[cfg(test)]
mod tests;
