//! Which certificates of a user's root file count. webpki takes only a name and a key from a root, so it would let
//! one sign that has expired, or that says it is no authority.

use rustls::pki_types::{CertificateDer, UnixTime};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::ext::pkix::BasicConstraints;

pub fn is_in_date(root: &CertificateDer, now: UnixTime) -> bool {
    let Ok(root) = Certificate::from_der(root) else { return false };
    let validity = root.tbs_certificate.validity;
    let start = validity.not_before.to_unix_duration().as_secs();
    let end = validity.not_after.to_unix_duration().as_secs();
    (start..=end).contains(&now.as_secs())
}

pub fn is_authority(root: &CertificateDer) -> bool {
    let Ok(root) = Certificate::from_der(root) else { return false };
    let body = root.tbs_certificate;
    match body.get::<BasicConstraints>() {
        Ok(Some((_, constraints))) => constraints.ca,
        // A root of X.509 version 1 cannot say that it is one.
        _ => body.extensions.is_none() && body.subject == body.issuer,
    }
}
