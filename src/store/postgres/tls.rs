//! TLS to a PostgreSQL server, trusting it as far as libpq's `sslmode` does.

use std::fmt::Display;
use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::options::{UrlOptions, invalid, unsupported};
use super::verifier::{Roots, Verifier};
use crate::model::{Error, Kind, Result, text};

const TRUST_ADVICE: &str =
    "give its authority's certificate as sslrootcert; that must be in date, and have CA:TRUE";

#[derive(Clone)]
pub struct Tls {
    /// In the order in which to try them.
    pub modes: &'static [SslMode],
    trust: Trust,
    checks_name: bool,
    needs_version_1_3: bool,
    /// A certificate and its key.
    client: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
enum Trust {
    /// The connection is encrypted, but the server's identity is not verified.
    Anyone,
    System,
    File(PathBuf),
}

impl Tls {
    /// `folder` has the user's own certificates.
    pub fn new(options: &UrlOptions, folder: Option<&Path>) -> Result<Self> {
        let in_home = |name: &str| folder.map(|folder| folder.join(name));
        // A mount leaves its directory, and connects again later.
        let named = |key: &str| options.get(key).and_then(|file| std::path::absolute(file).ok());
        let file = |key: &str, name: &str| named(key).or_else(|| in_home(name).filter(|file| file.exists()));
        let is_system = options.get("sslrootcert") == Some("system");
        let mode = options.get("sslmode").unwrap_or(if is_system { "verify-full" } else { "prefer" });
        let modes: &[SslMode] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => {
                return Err(invalid(
                    "sslmode is not disable, allow, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        if options.get("sslnegotiation") == Some("direct") && modes != [SslMode::Require] {
            return Err(invalid("sslnegotiation=direct needs sslmode=require or stronger"));
        }
        let trust = match file("sslrootcert", "root.crt") {
            _ if is_system && mode != "verify-full" => {
                let cause = format!("with sslrootcert=system, sslmode={mode} would accept anyone's server");
                return Err(Kind::Invalid.because(cause, "use sslmode=verify-full"));
            }
            _ if is_system => Trust::System,
            Some(file) if mode != "disable" && (modes.len() == 1 || file.exists()) => Trust::File(file),
            _ if mode.starts_with("verify") => Trust::System,
            _ => Trust::Anyone,
        };
        if matches!(trust, Trust::File(_)) && in_home("root.crl").is_some_and(|list| list.exists()) {
            return Err(unsupported("the revocation list ~/.postgresql/root.crl"));
        }
        let needs_version_1_3 =
            match options.get("ssl_min_protocol_version").map(str::to_lowercase).as_deref() {
                None | Some("tlsv1" | "tlsv1.1" | "tlsv1.2") => false,
                Some("tlsv1.3") => true,
                Some(_) => return Err(invalid("ssl_min_protocol_version is not TLSv1.2 or TLSv1.3")),
            };
        let key = named("sslkey").or_else(|| in_home("postgresql.key")).unwrap_or_default();
        let client = file("sslcert", "postgresql.crt")
            .filter(|_| mode != "disable")
            .map(|certificate| (certificate, key));
        Ok(Self { modes, trust, checks_name: mode == "verify-full", needs_version_1_3, client })
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds quickly with only a C compiler"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let roots = match &self.trust {
            Trust::Anyone => None,
            Trust::System => Some(Roots::of_system()),
            Trust::File(file) => Some(Roots::of_user(certificates(file, "sslrootcert")?)),
        };
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { roots, checks_name: self.checks_name, algorithms };
        let client = match &self.client {
            Some((certificate, key)) => Some(client_key(&provider, certificate, key)?),
            None => None,
        };
        let versions =
            if self.needs_version_1_3 { &[&rustls::version::TLS13] } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(versions)
            .map_err(|error| invalid(format!("TLS cannot be set up: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match client {
            Some(client) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(client))),
            None => builder.with_no_client_auth(),
        };
        // `sslnegotiation=direct` requires it.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

/// Why the certificate of `host` was refused and what to do, where rustls's own words would not tell.
pub fn explain_refusal(error: &tokio_postgres::Error, host: &str) -> Option<Error> {
    let handshake: &io::Error = std::error::Error::source(error)?.downcast_ref()?;
    let rustls::Error::InvalidCertificate(refusal) = handshake.get_ref()?.downcast_ref()? else {
        return None;
    };
    let (fault, fix) = match refusal {
        CertificateError::UnknownIssuer => {
            ("is not signed by a trusted authority".to_owned(), TRUST_ADVICE.to_owned())
        }
        CertificateError::BadSignature => {
            ("has a signature that does not match".to_owned(), TRUST_ADVICE.to_owned())
        }
        CertificateError::NotValidForNameContext { .. } => (
            format!("does not have {host} in its subjectAltName, and a common name does not count"),
            format!("connect by a name that it has there, or {}", reissue_advice(host)),
        ),
        CertificateError::Other(other) => match other.0.downcast_ref()? {
            webpki::Error::UnsupportedCertVersion => {
                ("is of X.509 version 1, which cannot be verified".to_owned(), reissue_advice(host))
            }
            webpki::Error::CaUsedAsEndEntity => (
                "is an authority's (CA:TRUE), and is not itself in sslrootcert".to_owned(),
                format!("give that very certificate as sslrootcert, or {}", reissue_advice(host)),
            ),
            _ => return None,
        },
        _ => return None,
    };
    Some(Kind::Unavailable.because(format!("the server's certificate {fault}"), fix))
}

fn reissue_advice(host: &str) -> String {
    let kind = if host.parse::<IpAddr>().is_ok() { "IP" } else { "DNS" };
    let names = format!("subjectAltName={kind}:{host}");
    format!(
        "issue it again with `openssl req -x509 -days 365 -key server.key -out server.crt -subj /CN=postgres \
         -addext {} -addext basicConstraints=CA:FALSE -CA root.crt -CAkey root.key`, and reload the server. \
         If it is self-signed, leave out -CA and -CAkey, and give the new server.crt as sslrootcert",
        text::shell_word(&names)
    )
}

fn unusable(file: &Path, error: impl Display, fix: &str) -> Error {
    Kind::Invalid.because(format!("TLS cannot be set up with {}: {error}", file.display()), fix)
}

fn certificates(file: &Path, option: &str) -> Result<Vec<CertificateDer<'static>>> {
    let fix = format!("check {option}");
    let all: Vec<CertificateDer> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(file, error, &fix))?;
    if all.is_empty() { Err(unusable(file, "it has no certificate in PEM form", &fix)) } else { Ok(all) }
}

/// The usual constructor would refuse a certificate of X.509 version 1, which is for the server to judge.
fn client_key(provider: &CryptoProvider, certificate: &Path, key: &Path) -> Result<CertifiedKey> {
    let (chain, fix) =
        (certificates(certificate, "sslcert")?, "check sslkey; it must be a PEM key with no password");
    let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(key, error, fix))?;
    let signer = provider.key_provider.load_private_key(secret).map_err(|error| unusable(key, error, fix))?;
    Ok(CertifiedKey::new(chain, signer))
}
