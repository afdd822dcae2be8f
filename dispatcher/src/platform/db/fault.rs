//! Why a server cannot be used, and what to do about it.

use std::fmt;

#[derive(Debug)]
pub(super) enum Fault {
    Error(sqlx::Error),
    Silent,
    ReadOnly,
    NoStandby,
    SharedSessions,
    /// It was the primary before a promotion, and has come back without knowing of it.
    Superseded,
}

impl From<sqlx::Error> for Fault {
    fn from(error: sqlx::Error) -> Self {
        Self::Error(error)
    }
}

impl Fault {
    /// Whether waiting may help, as when the database starts together with Hailer.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Error(error) => super::is_transient(error) && refusal(error).is_none(),
            Self::SharedSessions => false,
            Self::Silent | Self::ReadOnly | Self::NoStandby | Self::Superseded => true,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error(error) => return write!(f, "{error}; {}", advice(error)),
            Self::Silent => {
                "it does not answer; check that it is running, and that any pooler before it has \
                 sessions to spare"
            }
            Self::ReadOnly => {
                "it is read-only, as a standby is; `database.url` must lead to the primary"
            }
            Self::NoStandby => {
                "its commits wait for a synchronous standby that does not answer; bring one back, \
                 or take it out of synchronous_standby_names"
            }
            Self::SharedSessions => {
                "it is a pooler in transaction or statement mode, and Hailer needs whole sessions; \
                 in PgBouncer set `pool_mode = session` for this database, or connect to Postgres \
                 directly"
            }
            Self::Superseded => {
                "it is a former primary, which lacks what was written since a standby was promoted; \
                 make it a standby, or restart Hailer to use it as it is"
            }
        })
    }
}

/// What is wrong with each host, when none can be used.
#[derive(Debug)]
pub(super) struct NoPrimary(pub Vec<(String, Fault)>);

impl NoPrimary {
    pub fn is_transient(&self) -> bool {
        self.0.iter().any(|(_, fault)| fault.is_transient())
    }

    pub fn outage(&self) -> Outage {
        let commits_hang = self.0.iter().any(|(_, fault)| matches!(fault, Fault::NoStandby));
        let cause = match commits_hang {
            true => Fault::NoStandby.to_string(),
            false => "no host in `database.url` takes writes, and the log says why of each".into(),
        };
        Outage { cause, commits_hang }
    }
}

/// What any client may be told while no host can be used. It names no host or account.
pub(super) struct Outage {
    pub cause: String,
    /// The primary takes writes, but confirms none.
    pub commits_hang: bool,
}

impl fmt::Display for NoPrimary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, (host, fault)) in self.0.iter().enumerate() {
            let opening = if number == 0 { "cannot use the database" } else { ". Nor" };
            write!(f, "{opening} at {host}: {fault}")?;
        }
        Ok(())
    }
}

impl std::error::Error for NoPrimary {}

/// Advice about a login that the server refused. PgBouncer gives every error the same code.
fn refusal(error: &sqlx::Error) -> Option<&'static str> {
    let error = error.as_database_error()?;
    let has = |words: &str| error.message().contains(words);
    Some(match &*error.code()? {
        "28000" if has("certificate") => "set `database.cert_file` and `database.key_file`",
        "28000" => {
            "check the user name, and that pg_hba.conf lets this host in, with or without TLS"
        }
        code if code == "28P01" || has("authentication failed") => {
            "check the user name and password in `database.url`"
        }
        code if code == "3D000" || has("no such database") => {
            "create it, or name another in `database.url`"
        }
        _ if has("unsupported startup parameter") => {
            "a pooler cannot pass that on, so take it out of `database.url` and PGOPTIONS. For a \
             schema, use `database.schema`"
        }
        _ => return None,
    })
}

fn advice(error: &sqlx::Error) -> &'static str {
    if error.as_database_error().is_some() {
        return refusal(error).unwrap_or("see the server's log");
    }
    let message = error.to_string();
    let has = |words: &[&str]| words.iter().any(|word| message.contains(word));
    if has(&["UnknownIssuer", "BadSignature"]) {
        "its certificate is signed by an unknown CA, so set `database.ca_file` to that CA's certificate"
    } else if has(&["certificate", "TLS", "alert"]) {
        "check the certificates on both sides, and the host's name"
    } else {
        "check that it is running, and the host and port in `database.url`"
    }
}
