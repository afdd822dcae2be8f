//! `[database]`

use std::path::PathBuf;

use anyhow::{bail, ensure};
use serde::Deserialize;

use crate::platform::is_name;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct DatabaseConfig {
    pub url: Option<String>,
    /// `url` as it was written, if part of it comes from a file.
    #[serde(skip)]
    pub url_template: Option<String>,
    /// The schema that holds Hailer's tables, if not the account's usual one.
    pub schema: Option<String>,
    /// For requests and background work. Each lane may use two more.
    pub max_connections: u32,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

impl Default for DatabaseConfig {
    fn default() -> Self {
        let (url, url_template, schema, ca_file, cert_file, key_file) = Default::default();
        Self { url, url_template, schema, max_connections: 12, ca_file, cert_file, key_file }
    }
}

impl DatabaseConfig {
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(self.max_connections >= 4, "database.max_connections: at least 4 are needed");
        ensure!(
            self.cert_file.is_some() == self.key_file.is_some(),
            "database: give both cert_file and key_file"
        );
        if let Some(schema) = &self.schema
            && !is_name(schema, |byte| byte.is_ascii_lowercase() || byte == b'_')
        {
            bail!("database.schema: `{schema}` may hold only a-z, 0-9 and _");
        }
        Ok(())
    }
}
