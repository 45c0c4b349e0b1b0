//! HTTP. One thread serves the connections, and each request is answered on another, where it may wait for the store.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};

use super::access;
use super::routes::{Reply, Site};
use crate::model::{Error, Kind, Result, limits};

/// An edit has the old text and the new, and JSON makes them longer.
const BODY_BYTES: usize = 3 * limits::FILE_BYTES;
const THREADS: usize = 8;

pub fn run(listener: TcpListener, site: Site) -> Result<()> {
    let failed = |error| Error::io("serve the board", &error);
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(THREADS).build();
    let site = Arc::new(site);
    runtime.map_err(failed)?.block_on(async {
        listener.set_nonblocking(true).map_err(failed)?;
        let listener = tokio::net::TcpListener::from_std(listener).map_err(failed)?;
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                // There may be no descriptor to spare.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let site = Arc::clone(&site);
            let service = service_fn(move |request| {
                let site = Arc::clone(&site);
                async { Ok::<_, Infallible>(response(answer(site, request).await)) }
            });
            tokio::spawn(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .serve_connection(TokioIo::new(socket), service),
            );
        }
    })
}

async fn answer(site: Arc<Site>, request: Request<Incoming>) -> Reply {
    let (head, body) = request.into_parts();
    let path = match access::check(&head, &site.token) {
        Ok(path) => path.to_owned(),
        Err(why) => return Reply::plain(StatusCode::FORBIDDEN, why),
    };
    let too_large =
        || Reply::refusal(&Kind::TooLarge.because("the request is too large", "a file holds at most 16 MiB"));
    if body.size_hint().lower() > BODY_BYTES as u64 {
        return too_large();
    }
    let Ok(body) = Limited::new(body, BODY_BYTES).collect().await else { return too_large() };
    let reply =
        move || site.reply(&head.method, &path, head.uri.query().unwrap_or_default(), &body.to_bytes());
    let bug = |_| Reply::refusal(&Kind::Unavailable.because("crumbfs hit a bug", "please report it"));
    tokio::task::spawn_blocking(reply).await.unwrap_or_else(bug)
}

fn response(Reply { status, header, body }: Reply) -> Response<Full<Bytes>> {
    let own = (header.0, header.1.as_str());
    let builder = (access::HEADERS.into_iter().chain([own]))
        .fold(Response::builder().status(status), |builder, (name, value)| builder.header(name, value));
    builder.body(Full::new(body.into())).unwrap_or_default()
}
