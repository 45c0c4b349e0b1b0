//! Checking certificates of the kinds that the PostgreSQL manual makes: X.509 version 1, a server that is its own
//! authority, and a host that is named only in the common name. Whatever this does not understand, it refuses.

use std::net::IpAddr;

use rustls::CertificateError;
use rustls::pki_types::{ServerName, SignatureVerificationAlgorithm, UnixTime};
use x509_cert::Certificate;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Encode, EncodeValue};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName};

const MAX_DEPTH: u8 = 6;

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

pub struct PrivateTrust<'a> {
    pub roots: &'a [Certificate],
    pub algorithms: &'a [Algorithm],
    pub now: UnixTime,
}

impl PrivateTrust<'_> {
    /// Checks that `leaf` is a root, or is signed by one through the certificates in `chain`.
    pub fn check(&self, leaf: &Certificate, chain: &[Certificate]) -> Result<(), CertificateError> {
        let may_serve = |(_, usage): (bool, KeyUsage)| {
            usage.digital_signature() || usage.key_encipherment() || usage.key_agreement()
        };
        if !leaf.tbs_certificate.get().is_ok_and(|usage| usage.is_none_or(may_serve)) {
            return Err(CertificateError::InvalidPurpose);
        }
        let mut current = leaf;
        for depth in 0..MAX_DEPTH {
            self.check_alone(current)?;
            if self.roots.contains(current) {
                return Ok(());
            }
            let roots = self.roots.iter().filter(|root| may_sign(root, depth, true));
            let signers = roots.chain(chain.iter().filter(|other| may_sign(other, depth, false)));
            // A file may have a root both before and after its renewal.
            let issuers = signers.filter(|signer| self.has_issued(signer, current));
            current = issuers
                .min_by_key(|issuer| self.check_alone(issuer).is_err())
                .ok_or(CertificateError::UnknownIssuer)?;
        }
        Err(CertificateError::UnknownIssuer)
    }

    fn check_alone(&self, certificate: &Certificate) -> Result<(), CertificateError> {
        let body = &certificate.tbs_certificate;
        if self.now.as_secs() < body.validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet);
        }
        if self.now.as_secs() > body.validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired);
        }
        let understood = [BasicConstraints::OID, KeyUsage::OID, ExtendedKeyUsage::OID, SubjectAltName::OID];
        let mut others =
            body.extensions.iter().flatten().filter(|extension| !understood.contains(&extension.extn_id));
        if others.any(|extension| extension.critical || extension.extn_id == NameConstraints::OID) {
            return Err(CertificateError::UnhandledCriticalExtension);
        }
        let is_for_servers =
            |(_, uses): (bool, ExtendedKeyUsage)| uses.0.contains(&rfc5280::ID_KP_SERVER_AUTH);
        match body.get().is_ok_and(|uses| uses.is_none_or(is_for_servers)) {
            true => Ok(()),
            false => Err(CertificateError::InvalidPurpose),
        }
    }

    fn has_issued(&self, signer: &Certificate, signed: &Certificate) -> bool {
        let (kind, body) = (contents(&signed.signature_algorithm), &signed.tbs_certificate);
        let algorithms =
            self.algorithms.iter().copied().filter(|algorithm| *algorithm.signature_alg_id() == *kind);
        signer.tbs_certificate.subject == body.issuer
            && body
                .to_der()
                .is_ok_and(|message| has_signed(signer, algorithms, &message, signed.signature.raw_bytes()))
    }
}

/// `depth` is the number of authorities below it. A root of version 1 cannot say that it is one.
fn may_sign(certificate: &Certificate, depth: u8, is_root: bool) -> bool {
    let body = &certificate.tbs_certificate;
    let is_authority = match body.get::<BasicConstraints>() {
        Ok(Some((_, limits))) => limits.ca && limits.path_len_constraint.is_none_or(|most| depth <= most),
        _ => is_root && body.extensions.is_none() && body.subject == body.issuer,
    };
    is_authority
        && body.get::<KeyUsage>().is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()))
}

pub fn has_signed(
    signer: &Certificate,
    algorithms: impl Iterator<Item = Algorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    let kind = contents(&key.algorithm);
    let mut fitting = algorithms.filter(|algorithm| *algorithm.public_key_alg_id() == *kind);
    fitting.any(|algorithm| {
        algorithm.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    })
}

/// An algorithm's identifier as rustls has it: without its DER header.
fn contents(value: &impl EncodeValue) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode_value(&mut bytes).map(|()| bytes).unwrap_or_default()
}

/// As in libpq, the common name counts only if no alternative name is of the host's kind.
pub fn has_name(leaf: &Certificate, host: &ServerName) -> bool {
    let Ok(alternatives) = leaf.tbs_certificate.get::<SubjectAltName>() else { return false };
    let host = host.to_str().to_lowercase();
    let address = host.parse().ok().map(|address: IpAddr| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let matches = |name: &[u8]| {
        let name = String::from_utf8_lossy(name).to_lowercase();
        let domain = host.split_once('.').filter(|_| address.is_none()).map(|(_, domain)| domain);
        name == host || name.strip_prefix("*.").is_some_and(|rest| Some(rest) == domain)
    };
    let mut has_same_kind = false;
    for name in alternatives.into_iter().flat_map(|(_, names)| names.0) {
        let (is_match, is_same_kind) = match name {
            GeneralName::DnsName(name) => (matches(name.as_bytes()), address.is_none()),
            GeneralName::IpAddress(octets) => {
                (address.as_deref() == Some(octets.as_bytes()), address.is_some())
            }
            _ => (false, false),
        };
        if is_match {
            return true;
        }
        has_same_kind |= is_same_kind;
    }
    let mut parts = leaf.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    !has_same_kind
        && parts.find(|part| part.oid == rfc4519::CN).is_some_and(|name| matches(name.value.value()))
}
