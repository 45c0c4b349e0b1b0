//! Choosing which of rustls's checks a server's certificate must pass. The checks themselves are webpki's, and what
//! one of them refuses is never tried by other rules.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use webpki::RawPublicKeyEntity;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use super::private_ca;

type TlsResult<T> = Result<T, rustls::Error>;

#[derive(Debug)]
pub struct Roots {
    authorities: RootCertStore,
    /// A server that presents one of these very certificates needs no authority.
    pinned: Vec<CertificateDer<'static>>,
}

impl Roots {
    pub fn of_system() -> Self {
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Self { authorities, pinned: Vec::new() }
    }

    pub fn of_user(mut certificates: Vec<CertificateDer<'static>>) -> Self {
        let now = UnixTime::now();
        certificates.retain(|certificate| private_ca::is_in_date(certificate, now));
        let signers = certificates.iter().filter(|certificate| private_ca::is_authority(certificate));
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(signers.cloned());
        Self { authorities, pinned: certificates }
    }
}

#[derive(Debug)]
pub struct Verifier {
    /// `None` trusts anyone.
    pub roots: Option<Roots>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> TlsResult<ServerCertVerified> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        if !roots.pinned.contains(leaf) {
            let leaf = ParsedCertificate::try_from(leaf)?;
            verify_server_cert_signed_by_trust_anchor(
                &leaf,
                &roots.authorities,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name {
            verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        if ParsedCertificate::try_from(leaf).is_ok() {
            return crypto::verify_tls12_signature(message, leaf, signed, &self.algorithms);
        }
        // rustls has no function for a bare key in this version of TLS.
        let key = bare_key(leaf)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        for algorithm in of_scheme.flat_map(|(_, algorithms)| *algorithms) {
            if key.verify_signature(*algorithm, message, signed.signature()).is_ok() {
                return Ok(HandshakeSignatureValid::assertion());
            }
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        if ParsedCertificate::try_from(leaf).is_ok() {
            return crypto::verify_tls13_signature(message, leaf, signed, &self.algorithms);
        }
        crypto::verify_tls13_signature_with_raw_key(message, &bare_key(leaf)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The key of a certificate that webpki does not read, such as one of X.509 version 1. That gets this far only if it
/// is pinned or anyone is trusted. The server must still prove that it has the key, or channel binding would be void.
fn bare_key(leaf: &CertificateDer) -> TlsResult<SubjectPublicKeyInfoDer<'static>> {
    let leaf = Certificate::from_der(leaf).map_err(|_| CertificateError::BadEncoding)?;
    let key = leaf.tbs_certificate.subject_public_key_info.to_der();
    Ok(key.map_err(|_| CertificateError::BadEncoding)?.into())
}
