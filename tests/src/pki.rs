//! A private certificate authority, made with the `openssl` program.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::run;

/// PEM files. The server's certificate is for `localhost` and `127.0.0.1`; keys are PKCS #8.
#[derive(Clone, Debug)]
pub struct Pki {
    pub ca: PathBuf,
    pub server_cert: PathBuf,
    pub server_key: PathBuf,
    pub client_cert: PathBuf,
    pub client_key: PathBuf,
    /// An authority that has signed none of these.
    pub other_ca: PathBuf,
}

impl Pki {
    /// Makes them all in `folder`.
    pub async fn create(folder: &Path) -> Self {
        let settings = "[req]\ndistinguished_name = name\n[name]\n\
            [authority]\nbasicConstraints = critical, CA:TRUE\nkeyUsage = critical, keyCertSign\n\
            [server]\nsubjectAltName = DNS:localhost, IP:127.0.0.1\nextendedKeyUsage = serverAuth\n\
            [client]\nextendedKeyUsage = clientAuth\n";
        fs::write(folder.join("openssl.cnf"), settings).unwrap();
        let request = |name: &str| {
            format!(
                "req -config openssl.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
                 -subj /CN={name} -keyout {name}.key"
            )
        };
        for name in ["ca", "other-ca"] {
            let own = format!("-x509 -days 2 -extensions authority -out {name}.pem");
            tool(folder, &format!("openssl {} {own}", request(name))).await;
        }
        for (serial, name) in [(1, "server"), (2, "client")] {
            tool(folder, &format!("openssl {} -out {name}.csr", request(name))).await;
            let sign = format!(
                "openssl x509 -req -in {name}.csr -CA ca.pem -CAkey ca.key -set_serial {serial} \
                 -days 2 -extfile openssl.cnf -extensions {name} -out {name}.pem"
            );
            tool(folder, &sign).await;
        }
        Self {
            ca: folder.join("ca.pem"),
            server_cert: folder.join("server.pem"),
            server_key: folder.join("server.key"),
            client_cert: folder.join("client.pem"),
            client_key: folder.join("client.key"),
            other_ca: folder.join("other-ca.pem"),
        }
    }
}

/// A new Ed25519 key in PEM, made as the manual says, and its public half.
pub async fn signing_key() -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    tool(folder.path(), "openssl genpkey -algorithm ed25519 -out private").await;
    tool(folder.path(), "openssl pkey -in private -pubout -out public").await;
    ["private", "public"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap()).into()
}

/// Runs a command line, none of whose arguments holds a space, in `folder`.
pub(crate) async fn tool(folder: &Path, line: &str) {
    let mut words = line.split_whitespace();
    run(Command::new(words.next().expect("a program")).args(words).current_dir(folder)).await.ok();
}
