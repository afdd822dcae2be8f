//! Signed messages: a JWS (RFC 7515) with a detached payload, made with Ed25519 (RFC 8037).

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hailer_adapters::{Fanout, Message};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivatePkcs8KeyDer, SubjectPublicKeyInfoDer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Lanes;
use crate::platform::http::Json;

pub(super) const HEADER: &str = "signature";
/// What the DER of every Ed25519 public key begins with (RFC 8410).
const PUBLIC_KEY_PREFIX: [u8; 12] = [0x30, 0x2a, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 3, 0x21, 0];

/// `[signing]`
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SigningConfig {
    key_file: PathBuf,
    /// Published and not used: the next key, and earlier ones whose messages may still be queued.
    #[serde(default)]
    other_key_files: Vec<PathBuf>,
}

/// A public key, as a JWK.
#[derive(Clone, PartialEq, Serialize, ToSchema)]
struct PublicKey {
    kty: &'static str,
    crv: &'static str,
    x: String,
    /// Its thumbprint (RFC 7638).
    kid: String,
    alg: &'static str,
    r#use: &'static str,
}

impl PublicKey {
    fn new(bytes: &[u8]) -> Self {
        let x = BASE64.encode(bytes);
        let kid =
            BASE64.encode(Sha256::digest(format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{x}"}}"#)));
        Self { kty: "OKP", crv: "Ed25519", x, kid, alg: "EdDSA", r#use: "sig" }
    }
}

pub(crate) struct Signer {
    key: Ed25519KeyPair,
    /// Its own comes first.
    published: Vec<PublicKey>,
    header: Arc<str>,
}

impl Signer {
    pub fn new(config: &SigningConfig) -> anyhow::Result<Self> {
        let Self { key, mut published, header } =
            Self::read(&config.key_file).context("signing.key_file")?;
        for path in &config.other_key_files {
            let other = read_key(path, "public or private", public_key)
                .context("signing.other_key_files")?;
            published.extend(Some(other).filter(|other| !published.contains(other)));
        }
        Ok(Self { key, published, header })
    }

    /// With this one key.
    pub fn read(key_file: &Path) -> anyhow::Result<Self> {
        let key = read_key(key_file, "private", private_key)?;
        let published = vec![PublicKey::new(key.public_key().as_ref())];
        Ok(Self { key, published, header: HEADER.into() })
    }

    pub fn key_id(&self) -> &str {
        &self.published[0].kid
    }

    /// Adds the header with the signature. The other headers may say what the body means, as `type`
    /// does in binary mode, so they are signed too, as `headers` in the protected header. So is
    /// what only the address would say, since a template may leave it out of the body.
    pub(super) fn sign(&self, message: &mut Message, is_drill: bool) {
        let mut protected = json!({"alg": "EdDSA", "kid": self.key_id(), "drill": is_drill});
        if message.to.fanout != Fanout::Batch {
            protected["recipient"] = message.recipient.as_deref().into();
        }
        if !message.headers.is_empty() {
            protected["headers"] = json!(BTreeMap::from_iter(message.headers.iter().cloned()));
        }
        let signature = self.detached(&protected, &message.body);
        message.headers.push((self.header.clone(), signature.into()));
    }

    /// A signature that holds only for this `purpose`, which is its `typ`.
    pub fn sign_for(&self, purpose: &str, payload: &[u8]) -> String {
        self.detached(&json!({"alg": "EdDSA", "kid": self.key_id(), "typ": purpose}), payload)
    }

    fn detached(&self, protected: &Value, payload: &[u8]) -> String {
        let mut text = BASE64.encode(protected.to_string()) + ".";
        let payload_at = text.len();
        BASE64.encode_string(payload, &mut text);
        let signature = self.key.sign(text.as_bytes());
        text.truncate(payload_at);
        text.push('.');
        BASE64.encode_string(signature, &mut text);
        text
    }
}

/// Another party's public keys: one, or two while it changes them.
pub(crate) struct Verifier(Vec<Vec<u8>>);

impl Verifier {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = hailer_formats::text::decode(&bytes);
        let keys = SubjectPublicKeyInfoDer::pem_slice_iter(text.as_bytes())
            .map(|der| Some(raw_public_key(&der.ok()?)?.to_vec()));
        let keys = keys.collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty());
        keys.map(Self).with_context(|| {
            format!(
                "{} must hold only Ed25519 public keys in PEM form. `openssl pkey -pubout` makes \
                 one from a private key",
                path.display()
            )
        })
    }

    pub fn key_ids(&self) -> Vec<String> {
        self.0.iter().map(|key| PublicKey::new(key).kid).collect()
    }

    pub fn trusts(&self, signer: &Signer) -> bool {
        self.0.iter().any(|key| key == signer.key.public_key().as_ref())
    }

    pub fn shares_a_key_with(&self, other: &Self) -> bool {
        self.0.iter().any(|key| other.0.contains(key))
    }

    /// Whether [`Signer::sign_for`] made `signature`, with one of these keys.
    pub fn verifies(&self, purpose: &str, signature: &str, payload: &[u8]) -> bool {
        let check = || {
            let (protected, signature) = signature.split_once("..")?;
            let signature = BASE64.decode(signature).ok()?;
            let signed = format!("{protected}.{}", BASE64.encode(payload));
            let fits =
                |key| UnparsedPublicKey::new(&ED25519, key).verify(signed.as_bytes(), &signature);
            self.0.iter().find(|key| fits(*key).is_ok())?;
            let protected: Value = serde_json::from_slice(&BASE64.decode(protected).ok()?).ok()?;
            Some(protected["typ"] == purpose)
        };
        check().unwrap_or(false)
    }
}

fn raw_public_key(der: &[u8]) -> Option<&[u8]> {
    der.strip_prefix(&PUBLIC_KEY_PREFIX).filter(|it| it.len() == 32)
}

/// The parsers' own words are left out, because they can quote a line of the key.
fn read_key<K>(path: &Path, sort: &str, parse: fn(&[u8]) -> Option<K>) -> anyhow::Result<K> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(hailer_formats::text::decode(&bytes).as_bytes()).ok_or_else(|| {
        anyhow!(
            "{} holds no unencrypted Ed25519 {sort} key in PEM form. `openssl genpkey -algorithm \
             ed25519` makes one",
            path.display()
        )
    })
}

fn private_key(pem: &[u8]) -> Option<Ed25519KeyPair> {
    let der = PrivatePkcs8KeyDer::from_pem_slice(pem).ok()?;
    // OpenSSL leaves the public half out of the file, which the checking reader insists on.
    Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok()
}

fn public_key(pem: &[u8]) -> Option<PublicKey> {
    match SubjectPublicKeyInfoDer::from_pem_slice(pem) {
        Ok(der) => raw_public_key(&der).map(PublicKey::new),
        Err(_) => private_key(pem).map(|key| PublicKey::new(key.public_key().as_ref())),
    }
}

#[derive(Serialize, ToSchema)]
struct PublicKeys {
    keys: Vec<PublicKey>,
}

pub(crate) fn routes() -> OpenApiRouter<Lanes> {
    OpenApiRouter::new().routes(routes!(show_public_keys))
}

/// List the public keys that verify messages, with no token
#[utoipa::path(get, path = "/.well-known/jwks.json", tag = "status", responses((status = 200, body = PublicKeys)))]
async fn show_public_keys(State(lanes): State<Lanes>) -> impl IntoResponse {
    let keys = lanes.outlets.signer.iter().flat_map(|it| it.published.clone()).collect();
    ([(header::CACHE_CONTROL, "no-cache")], Json(PublicKeys { keys }))
}
