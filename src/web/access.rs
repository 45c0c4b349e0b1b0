//! Who may ask, and what a browser may do with the answer.

use hyper::Method;
use hyper::header::{HOST, HeaderName, ORIGIN};
use hyper::http::request::Parts;
use subtle::ConstantTimeEq;

/// Sent with every response.
pub const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    // The address has the token in it.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// What follows the token in the path, or why the request is refused.
pub fn check<'r>(request: &'r Parts, token: &str) -> Result<&'r str, &'static str> {
    let header = |name: HeaderName| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // Any other name may be one that a site has pointed at this machine. A forwarded port may have any number.
    let host = header(HOST).filter(|host| {
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        ["127.0.0.1", "localhost"].contains(&name) && port.parse::<u16>().is_ok()
    });
    let host = host.ok_or("The board answers only as 127.0.0.1 or localhost.")?;
    let is_own_origin = match header(ORIGIN) {
        Some(origin) => origin.strip_prefix("http://") == Some(host),
        None => [Method::GET, Method::HEAD].contains(&request.method),
    };
    if !is_own_origin {
        return Err("The board takes this request only from its own pages.");
    }
    let path = request.uri.path().strip_prefix('/').unwrap_or_default();
    let (given, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    match given.as_bytes().ct_eq(token.as_bytes()).into() {
        true => Ok(rest),
        false => Err("Open the whole address that `crumbfs board` printed."),
    }
}
