//! libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`, on rustls.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres::config::SslMode;

pub const OPTIONS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

pub fn configure(options: &HashMap<String, String>) -> Result<(SslMode, ClientConfig)> {
    let option = |name| options.get(name).map(String::as_str).filter(|value| !value.is_empty());
    let system = option("sslrootcert") == Some("system");
    let mode = option("sslmode").unwrap_or(if system { "verify-full" } else { "prefer" });
    let negotiation = match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => bail!("sslmode must be disable, allow, prefer, require, verify-ca or verify-full"),
    };
    ensure!(!system || mode == "verify-full", "sslrootcert=system needs sslmode=verify-full");

    // As in libpq, having a root certificate turns verification on in the weaker modes too.
    let usual = std::env::home_dir().map(|home| home.join(".postgresql/root.crt"));
    let file = option("sslrootcert").map(PathBuf::from).or(usual.filter(|file| file.exists()));
    let trusted = match file {
        _ if mode == "disable" => None,
        _ if system => Some(rustls_native_certs::load_native_certs().certs),
        Some(file) => Some(certificates("sslrootcert", &file)?),
        None if mode.starts_with("verify") => bail!(
            "sslmode={mode} needs sslrootcert: the path of a PEM file, or `system` for this \
             machine's trusted certificates"
        ),
        None => None,
    };

    let provider = crypto::aws_lc_rs::default_provider();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().flatten().cloned());
    let verifier = Verifier {
        trusted,
        roots,
        check_name: mode == "verify-full",
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match (option("sslcert"), option("sslkey")) {
        (None, None) => builder.with_no_client_auth(),
        (Some(chain), Some(key)) => builder.with_client_auth_cert(
            certificates("sslcert", chain.as_ref())?,
            PrivateKeyDer::from_pem_file(key)
                .with_context(|| format!("cannot read sslkey {key}"))?,
        )?,
        _ => bail!("sslcert and sslkey must be given together"),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((negotiation, config))
}

fn certificates(option: &str, file: &std::path::Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read {option} {}", file.display()))?;
    ensure!(!found.is_empty(), "{option} {} has no PEM certificate in it", file.display());
    Ok(found)
}

#[derive(Debug)]
struct Verifier {
    /// `None` encrypts without checking who the server is.
    trusted: Option<Vec<CertificateDer<'static>>>,
    roots: RootCertStore,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(trusted) = &self.trusted {
            let parsed = ParsedCertificate::try_from(server)?;
            // A self-signed certificate may be its own root.
            if !trusted.contains(server) {
                let algorithms = self.algorithms.all;
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &self.roots,
                    chain,
                    now,
                    algorithms,
                )?;
            }
            if self.check_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, server, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, server, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
