//! Chooses which of rustls's checks a server's certificate must pass.

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use x509_cert::{
    Certificate,
    der::{Decode, Encode},
};

#[derive(Debug)]
pub struct Verifier {
    /// `None` encrypts without checking who the server is.
    pub roots: Option<RootCertStore>,
    pub check_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let (server, algorithms) = (server.try_into().map_err(explain)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&server, roots, chain, now, algorithms)
                .map_err(explain)?;
            if self.check_name {
                verify_server_name(&server, host).map_err(explain)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, server, signed, &self.algorithms).map_err(explain)
    }

    /// Takes only the key, so that any certificate can encrypt: rustls cannot read X.509 version 1,
    /// and `sslmode=prefer` would fall back to plain text.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = Certificate::from_der(server)
            .and_then(|server| server.tbs_certificate.subject_public_key_info.to_der())
            .map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// rustls refuses some certificates that `psql` accepts, with no hint. This adds how to mend them.
fn explain(error: Error) -> Error {
    use CertificateError::{NotValidForNameContext, Other};
    match &error {
        Error::InvalidCertificate(Other(_) | NotValidForNameContext { .. }) => {
            Error::General(format!(
                "{error}. The server needs an X.509 version 3 certificate that is not an \
                 authority's own (CA:FALSE), with its host among the subject alternative names"
            ))
        }
        _ => error,
    }
}
