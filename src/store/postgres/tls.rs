//! TLS to a PostgreSQL server, trusting it as far as libpq's `sslmode` does.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::model::{Kind, Result};

#[derive(Clone)]
pub enum Trust {
    /// `prefer` and `require` encrypt, but do not verify the server's identity.
    Anyone,
    /// The certificate must be signed by these roots, or by the system's if there are none.
    Signed { roots: Option<PathBuf>, checks_name: bool },
}

pub fn connector(trust: &Trust) -> Result<MakeRustlsConnect> {
    let unusable = |error: &dyn std::fmt::Display| {
        Kind::Invalid.because(format!("TLS cannot be set up: {error}"), "check sslrootcert")
    };
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds quickly with only a C compiler"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let mut verifier =
        Verifier { roots: None, checks_name: false, algorithms: provider.signature_verification_algorithms };
    if let Trust::Signed { roots, checks_name } = trust {
        let certificates = match roots {
            Some(file) => CertificateDer::pem_file_iter(file)
                .and_then(Iterator::collect)
                .map_err(|error| unusable(&error))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        verifier.roots.insert(RootCertStore::empty()).add_parsable_certificates(certificates);
        verifier.checks_name = *checks_name;
    }
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| unusable(&error))?;
    Ok(MakeRustlsConnect::new(
        builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth(),
    ))
}

#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type TlsResult<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> TlsResult<ServerCertVerified> {
        if let Some(roots) = &self.roots {
            let leaf = ParsedCertificate::try_from(leaf)?;
            verify_server_cert_signed_by_trust_anchor(&leaf, roots, chain, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&leaf, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, leaf, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, leaf, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
