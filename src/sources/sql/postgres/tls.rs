//! TLS with the meaning that `sslmode` has in `psql`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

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
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::config::Problem;

/// What is checked of the server's certificate.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Check {
    #[default]
    Nothing,
    Issuer,
    /// The issuer, and the host's name.
    Name,
}

#[derive(Default)]
pub(super) struct Tls {
    pub(super) check: Check,
    /// The issuers to trust, in place of the system's.
    pub(super) roots: Option<PathBuf>,
    /// Our own certificate, for a server that asks for one.
    pub(super) certificate: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
}

impl Tls {
    pub(super) fn connector(&self) -> Result<MakeRustlsConnect, Problem> {
        let failed = |error: rustls::Error| {
            Problem::new(format!("Cannot set up TLS: {error}."))
                .help("Check the files that sslrootcert, sslcert and sslkey name.")
        };
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions().map_err(failed)?;
        let builder = match (self.check, &self.roots) {
            (Check::Name, None) => builder.with_platform_verifier().map_err(failed)?,
            (Check::Issuer, None) => {
                return Err(Problem::new("sslmode=verify-ca has no issuer to check against.")
                    .help("Name its file with sslrootcert, or use verify-full."));
            }
            (check, file) => {
                let mut roots = RootCertStore::empty();
                if let Some(file) = file {
                    roots.add_parsable_certificates(certificates(file)?);
                }
                let verifier = Arc::new(Verifier { check, roots, algorithms });
                builder.dangerous().with_custom_certificate_verifier(verifier)
            }
        };
        let mut config = match (&self.certificate, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(|it| unreadable(key, it))?;
                builder.with_client_auth_cert(certificates(certificate)?, key).map_err(failed)?
            }
            _ => return Err(Problem::new("sslcert and sslkey go together.").help("Give both.")),
        };
        // Needed for `sslnegotiation=direct`, and ignored by older servers.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Problem> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(unreadable(file, "it holds no certificate")),
        found => found.map_err(|error| unreadable(file, error)),
    }
}

fn unreadable(file: &Path, cause: impl std::fmt::Display) -> Problem {
    Problem::new(format!("Cannot read {}: {cause}.", file.display())).help("Name a PEM file.")
}

/// rustls's own verifier checks everything or nothing, and `sslmode` has steps between.
#[derive(Debug)]
struct Verifier {
    check: Check,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.check != Check::Nothing {
            let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, all)?;
            if self.check == Check::Name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
