//! Checking a server's certificate. rustls does that by the rules of the web, which refuse the certificates
//! that the PostgreSQL manual makes, and let any root sign anything. So a user's own roots get [libpq's
//! rules](super::private_ca), and rustls decides only what those do not cover.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use super::private_ca;

type TlsResult<T> = Result<T, rustls::Error>;

pub enum Roots {
    System(Vec<CertificateDer<'static>>),
    Own(Vec<CertificateDer<'static>>),
}

#[derive(Debug)]
pub struct Verifier {
    /// `None` trusts anyone.
    roots: Option<RootCertStore>,
    /// `None` unless all could be read.
    own_roots: Option<Vec<Certificate>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parse_all(certificates: &[CertificateDer]) -> Vec<Certificate> {
    certificates.iter().filter_map(|certificate| Certificate::from_der(certificate).ok()).collect()
}

impl Verifier {
    pub fn new(roots: Option<Roots>, checks_name: bool, algorithms: WebPkiSupportedAlgorithms) -> Self {
        let own_roots = match &roots {
            Some(Roots::Own(own)) => Some(parse_all(own)).filter(|parsed| parsed.len() == own.len()),
            _ => None,
        };
        let roots = roots.map(|(Roots::System(certificates) | Roots::Own(certificates))| {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(certificates);
            store
        });
        Self { roots, own_roots, checks_name, algorithms }
    }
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
        let by_web_rules = ParsedCertificate::try_from(leaf).and_then(|leaf| {
            verify_server_cert_signed_by_trust_anchor(&leaf, roots, chain, now, self.algorithms.all)?;
            if self.checks_name { verify_server_name(&leaf, name) } else { Ok(()) }
        });
        let by_own_rules =
            Certificate::from_der(leaf).ok().zip(self.own_roots.as_ref()).map(|(leaf, roots)| {
                private_ca::PrivateTrust { roots, algorithms: self.algorithms.all, now }
                    .check(&leaf, &parse_all(chain))?;
                let has_name = !self.checks_name || private_ca::has_name(&leaf, name);
                has_name.then_some(()).ok_or(CertificateError::NotValidForName)
            });
        let checked = match by_own_rules {
            None | Some(Err(CertificateError::UnhandledCriticalExtension)) => by_web_rules,
            Some(checked) => checked.map_err(rustls::Error::from),
        };
        checked.map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, leaf, signed, &self.algorithms).or_else(|refusal| {
            let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
            let algorithms = of_scheme.flat_map(|(_, algorithms)| algorithms.iter().copied());
            let is_valid = Certificate::from_der(leaf)
                .is_ok_and(|leaf| private_ca::has_signed(&leaf, algorithms, message, signed.signature()));
            is_valid.then(HandshakeSignatureValid::assertion).ok_or(refusal)
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, leaf, signed, &self.algorithms).or_else(|refusal| {
            let key = Certificate::from_der(leaf)
                .and_then(|leaf| leaf.tbs_certificate.subject_public_key_info.to_der());
            crypto::verify_tls13_signature_with_raw_key(
                message,
                &key.map_err(|_| refusal)?.into(),
                signed,
                &self.algorithms,
            )
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
