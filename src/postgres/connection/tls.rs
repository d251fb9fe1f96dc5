//! libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`, on rustls.

mod verifier;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use rustls::{
    ClientConfig, RootCertStore, crypto,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use tokio_postgres::config::SslMode;

use verifier::Verifier;

pub const OPTIONS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

/// Returns the ways to try each host, in order.
pub fn configure(options: &HashMap<String, String>) -> Result<(&'static [SslMode], ClientConfig)> {
    let option = |name| options.get(name).map(String::as_str).filter(|value| !value.is_empty());
    let system = option("sslrootcert") == Some("system");
    let mode = option("sslmode").unwrap_or(if system { "verify-full" } else { "prefer" });
    let ways: &[_] = match mode {
        "disable" => &[SslMode::Disable],
        "allow" => &[SslMode::Disable, SslMode::Prefer],
        "prefer" => &[SslMode::Prefer, SslMode::Disable],
        "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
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

    let identity = match (option("sslcert"), option("sslkey")) {
        (None, None) => None,
        (Some(chain), Some(key)) => Some((chain, key)),
        _ => bail!("sslcert and sslkey must be given together"),
    };
    Ok((ways, client_config(trusted, mode == "verify-full", identity)?))
}

/// `identity` is the files of a client certificate and of its key.
fn client_config(
    trusted: Option<Vec<CertificateDer<'static>>>,
    check_name: bool,
    identity: Option<(&str, &str)>,
) -> Result<ClientConfig> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let roots = trusted.map(|trusted| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);
        roots
    });
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { roots, check_name, algorithms }));
    let mut config = match identity {
        None => builder.with_no_client_auth(),
        Some((chain, key)) => {
            let key = PrivateKeyDer::from_pem_file(key)
                .with_context(|| format!("cannot read sslkey {key}"))?;
            // `with_client_auth_cert` would refuse an X.509 version 1 certificate.
            let identity = CertifiedKey::new(
                certificates("sslcert", chain.as_ref())?,
                provider.key_provider.load_private_key(key)?,
            );
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn certificates(option: &str, file: &std::path::Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read {option} {}", file.display()))?;
    ensure!(!found.is_empty(), "{option} {} has no PEM certificate in it", file.display());
    Ok(found)
}
