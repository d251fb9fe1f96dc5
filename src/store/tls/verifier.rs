//! Judges a server's certificate as libpq does.
//!
//! rustls follows the rules of the web, which refuse all that PostgreSQL's manual has people make:
//! X.509 version 1, a certificate that is its own root, and a host named only by the common name.

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, IpAddr, ServerName, SignatureVerificationAlgorithm, UnixTime},
};
use x509_cert::{
    Certificate, Version,
    der::{
        Decode, Encode,
        oid::{
            AssociatedOid,
            db::{rfc4519::COMMON_NAME, rfc5280::ID_KP_SERVER_AUTH},
        },
    },
    ext::pkix::{
        BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
        name::GeneralName,
    },
    spki::AlgorithmIdentifierOwned,
};

const MAX_INTERMEDIATES: u8 = 4;

#[derive(Debug)]
pub struct Verifier {
    /// `None` encrypts without checking who the server is.
    trusted: Option<Vec<(Certificate, CertificateDer<'static>)>>,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(
        trusted: Option<Vec<CertificateDer<'static>>>,
        check_name: bool,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        let with_fields = |encoded| Some((parse(&encoded).ok()?, encoded));
        let trusted = trusted.map(|all| all.into_iter().filter_map(with_fields).collect());
        Self { trusted, check_name, algorithms }
    }

    fn trusted(&self) -> impl Iterator<Item = &Certificate> {
        self.trusted.iter().flatten().map(|(root, _)| root)
    }

    /// rustls takes any root at its word, even one that has expired or is another server's.
    fn roots(&self, now: UnixTime) -> RootCertStore {
        let fit = self.trusted.iter().flatten().filter(|(root, _)| may_issue(root, 0, now));
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(fit.map(|(_, encoded)| encoded.clone()));
        roots
    }

    /// Whether an authority above `server` may vouch for some names only.
    fn is_constrained(&self, server: &Certificate, chain: &[Certificate]) -> bool {
        let is_above = |root: &&Certificate| {
            let mut sent = chain.iter().chain([server]);
            sent.any(|each| each.tbs_certificate.issuer == root.tbs_certificate.subject)
        };
        let mut issuers = self.trusted().filter(is_above).chain(chain);
        issuers.any(|issuer| !matches!(issuer.tbs_certificate.get::<NameConstraints>(), Ok(None)))
    }

    /// Walks up from a version 1 certificate, which has no extensions of its own to honour.
    fn leads_to_a_root(&self, server: &Certificate, chain: &[Certificate], now: UnixTime) -> bool {
        let mut current = server;
        for depth in 0..=MAX_INTERMEDIATES {
            let issued = |issuer: &&Certificate| {
                may_issue(issuer, depth, now)
                    && is_understood(issuer)
                    && self.is_signed_by(current, issuer)
            };
            if self.trusted().any(|root| issued(&root)) {
                return true;
            }
            match chain.iter().filter(says_it_is_an_authority).find(issued) {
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
        if self.trusted.is_none() {
            return Ok(ServerCertVerified::assertion());
        }
        let server = parse(encoded)?;
        let issuers: Vec<_> = chain.iter().map(parse).collect::<Result<_, _>>()?;
        check_dates(&server, now)?;
        if self.trusted().any(|root| *root == server) {
            // It is its own root.
        } else if is_version_1(&server) {
            require(self.leads_to_a_root(&server, &issuers, now), CertificateError::UnknownIssuer)?;
        } else {
            let (parsed, all) = (encoded.try_into()?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots(now), chain, now, all)?;
            // rustls has held only the alternative names to the constraints, so no other may count.
            if self.check_name && self.is_constrained(&server, &issuers) {
                verify_server_name(&parsed, host)?;
            }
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
    let fields = &certificate.tbs_certificate;
    fields.version == Version::V1 && fields.extensions.is_none()
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let (dates, now) = (certificate.tbs_certificate.validity, now.as_secs());
    require(dates.not_before.to_unix_duration().as_secs() <= now, CertificateError::NotValidYet)?;
    require(now <= dates.not_after.to_unix_duration().as_secs(), CertificateError::Expired)
}

/// Whether it is a current authority for servers that allows `depth` others below it.
fn may_issue(issuer: &Certificate, depth: u8, now: UnixTime) -> bool {
    let fields = &issuer.tbs_certificate;
    let (Ok(basic), Ok(usage), Ok(purposes)) = (
        fields.get::<BasicConstraints>(),
        fields.get::<KeyUsage>(),
        fields.get::<ExtendedKeyUsage>(),
    ) else {
        return false;
    };
    let is_authority = match basic {
        Some((_, basic)) => basic.ca && basic.path_len_constraint.is_none_or(|most| depth <= most),
        // As in OpenSSL, only a root can be one without saying so.
        None => fields.issuer == fields.subject && (is_version_1(issuer) || usage.is_some()),
    };
    is_authority
        && usage.is_none_or(|(_, usage)| usage.key_cert_sign())
        && purposes.is_none_or(|(_, purposes)| purposes.0.contains(&ID_KP_SERVER_AUTH))
        && check_dates(issuer, now).is_ok()
}

fn says_it_is_an_authority(issuer: &&Certificate) -> bool {
    matches!(issuer.tbs_certificate.get::<BasicConstraints>(), Ok(Some((_, basic))) if basic.ca)
}

/// Whether `may_issue` checks every way in which it is restricted.
fn is_understood(issuer: &Certificate) -> bool {
    issuer.tbs_certificate.extensions.iter().flatten().all(|extension| match extension.extn_id {
        BasicConstraints::OID | KeyUsage::OID | ExtendedKeyUsage::OID => true,
        NameConstraints::OID => false,
        _ => !extension.critical,
    })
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
