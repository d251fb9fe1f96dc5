//! Judges a server's certificate as libpq does.
//!
//! rustls follows the rules of the web, which refuse all that PostgreSQL's manual has people make:
//! X.509 version 1, a certificate that is its own root, and a host named only by the common name.

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, IpAddr, ServerName, SignatureVerificationAlgorithm, UnixTime},
};
use x509_cert::{
    Certificate, Version,
    der::{
        Decode, Encode,
        oid::{AssociatedOid, db::rfc4519::COMMON_NAME},
    },
    ext::pkix::{BasicConstraints, KeyUsage, NameConstraints, SubjectAltName, name::GeneralName},
    spki::AlgorithmIdentifierOwned,
};

const MAX_INTERMEDIATES: u8 = 4;

#[derive(Debug)]
pub struct Verifier {
    /// `None` encrypts without checking who the server is.
    trusted: Option<Vec<Certificate>>,
    roots: RootCertStore,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(
        trusted: Option<Vec<CertificateDer<'static>>>,
        check_name: bool,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().flatten().cloned());
        let trusted = trusted.map(|trusted| trusted.iter().flat_map(parse).collect());
        Self { trusted, roots, check_name, algorithms }
    }

    /// Walks up from a version 1 certificate, which has no extensions of its own to honour.
    fn leads_to_a_root(&self, server: &Certificate, chain: &[Certificate], now: UnixTime) -> bool {
        let mut current = server;
        for depth in 0..=MAX_INTERMEDIATES {
            let issued = |issuer: &&Certificate| {
                may_issue(issuer, depth)
                    && check_dates(issuer, now).is_ok()
                    && self.is_signed_by(current, issuer)
            };
            if self.trusted.iter().flatten().any(|root| issued(&root)) {
                return true;
            }
            let has_extensions = |issuer: &&Certificate| !is_version_1(issuer);
            match chain.iter().filter(has_extensions).find(issued) {
                Some(issuer) => current = issuer,
                None => break,
            }
        }
        false
    }

    fn is_signed_by(&self, certificate: &Certificate, issuer: &Certificate) -> bool {
        let suited = (self.algorithms.all.iter())
            .filter(|each| is(&certificate.signature_algorithm, &each.signature_alg_id()));
        let (fields, signature) = (&certificate.tbs_certificate, certificate.signature.raw_bytes());
        fields.issuer == issuer.tbs_certificate.subject
            && fields.to_der().is_ok_and(|signed| has_signed(issuer, suited, &signed, signature))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        encoded: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let server = parse(encoded)?;
        check_dates(&server, now)?;
        if trusted.contains(&server) {
            // It is its own root.
        } else if is_version_1(&server) {
            let chain: Vec<_> = chain.iter().flat_map(parse).collect();
            require(self.leads_to_a_root(&server, &chain, now), CertificateError::UnknownIssuer)?;
        } else {
            let (server, all) = (encoded.try_into()?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&server, &self.roots, chain, now, all)?;
        }
        require(!self.check_name || names(&server, host), CertificateError::NotValidForName)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let suited = schemes.flat_map(|(_, algorithms)| *algorithms);
        let valid = has_signed(&parse(server)?, suited, message, signed.signature());
        require(valid, CertificateError::BadSignature)?;
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(server)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(encoded: &CertificateDer<'_>) -> Result<Certificate, CertificateError> {
    Certificate::from_der(encoded).map_err(|_| CertificateError::BadEncoding)
}

fn require(holds: bool, otherwise: CertificateError) -> Result<(), CertificateError> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn is_version_1(certificate: &Certificate) -> bool {
    certificate.tbs_certificate.version == Version::V1
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let (dates, now) = (certificate.tbs_certificate.validity, now.as_secs());
    require(dates.not_before.to_unix_duration().as_secs() <= now, CertificateError::NotValidYet)?;
    require(now <= dates.not_after.to_unix_duration().as_secs(), CertificateError::Expired)
}

/// Whether it is an authority that allows `depth` others below it. One that is restricted in a way
/// that is not checked here is refused.
fn may_issue(issuer: &Certificate, depth: u8) -> bool {
    let fields = &issuer.tbs_certificate;
    let is_authority = matches!(fields.get::<BasicConstraints>(), Ok(Some((_, basic)))
        if basic.ca && basic.path_len_constraint.is_none_or(|most| depth <= most));
    let may_sign = (fields.get::<KeyUsage>())
        .is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()));
    let understood = fields.extensions.iter().flatten().all(|extension| match extension.extn_id {
        BasicConstraints::OID | KeyUsage::OID => true,
        NameConstraints::OID => false,
        _ => !extension.critical,
    });
    (is_authority || is_version_1(issuer)) && may_sign && understood
}

fn has_signed<'a>(
    signer: &Certificate,
    mut algorithms: impl Iterator<Item = &'a &'static dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    algorithms.any(|each| {
        is(&key.algorithm, &each.public_key_alg_id())
            && each.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    })
}

/// rustls gives an identifier without the two bytes of its DER header.
fn is(algorithm: &AlgorithmIdentifierOwned, identifier: &[u8]) -> bool {
    algorithm.to_der().is_ok_and(|encoded| encoded[2..] == *identifier)
}

/// The common name counts unless there is an alternative name of the same kind as `host`.
fn names(server: &Certificate, host: &ServerName<'_>) -> bool {
    let address: Option<&[u8]> = match host {
        ServerName::IpAddress(IpAddr::V4(address)) => Some(address.as_ref()),
        ServerName::IpAddress(IpAddr::V6(address)) => Some(address.as_ref()),
        _ => None,
    };
    let (fields, host) = (&server.tbs_certificate, host.to_str());
    let Ok(alternatives) = fields.get::<SubjectAltName>() else { return false };
    let mut superseded = false;
    for name in alternatives.into_iter().flat_map(|(_, names)| names.0) {
        match name {
            GeneralName::DnsName(name) if covers(name.as_bytes(), &host) => return true,
            GeneralName::IpAddress(name) if Some(name.as_bytes()) == address => return true,
            GeneralName::DnsName(_) => superseded |= address.is_none(),
            GeneralName::IpAddress(_) => superseded |= address.is_some(),
            _ => {}
        }
    }
    let mut attributes = fields.subject.0.iter().flat_map(|part| part.0.iter());
    let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    !superseded && common_name.is_some_and(|name| covers(name.value.value(), &host))
}

/// A leading `*` stands for exactly one label.
fn covers(name: &[u8], host: &str) -> bool {
    match name.strip_prefix(b"*.").zip(host.split_once('.')) {
        Some((domain, (_, parent))) => domain.eq_ignore_ascii_case(parent.as_bytes()),
        None => name.eq_ignore_ascii_case(host.as_bytes()),
    }
}
