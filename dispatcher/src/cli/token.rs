//! `hailer token` and `hailer audit`.

use hailer_core::{Scope, SubscriberId};
use reqwest::Method;
use serde_json::json;

use super::client::{Client, Page};
use super::output::cell;
use crate::platform::access::Role;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Make a token, and print its secret, which is shown only this once
    Create {
        /// What the audit trail calls it [default: made up]
        name: Option<String>,
        #[arg(long)]
        role: Role,
        /// For a sender: it can send drills, and nothing live
        #[arg(long)]
        drills_only: bool,
        /// For a sender: it may list the unreached, with their names and addresses
        #[arg(long)]
        sees_unreached: bool,
        /// For the role `subscriber`: whom it acts for
        #[arg(long, value_name = "ID")]
        subscriber: Option<SubscriberId>,
        /// For a sender: it can warn only within this scope; may be repeated
        #[arg(long = "scope", value_name = "SCOPE")]
        scopes: Option<Vec<Scope>>,
        /// When it stops working: a time, or how long from now, such as "90 d" [default: never]
        #[arg(long, value_name = "WHEN")]
        expires: Option<String>,
    },
    /// List tokens, without their secrets
    List(Page),
    /// Stop a token from working
    Revoke { name: String },
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::Create {
                name,
                role,
                drills_only,
                sees_unreached,
                subscriber,
                scopes,
                expires,
            } => {
                let mut new = json!({"name": name, "role": role, "drills_only": drills_only,
                                 "sees_unreached": sees_unreached, "subscriber": subscriber,
                                 "scopes": scopes});
                if let Some(expires) = expires {
                    new["expires"] = expires.into();
                }
                let token = client.post(&["tokens"], &new).await?;
                eprintln!("Made `{}`. Its secret is not shown again.", cell(&token["name"]));
                client.show(&token, |token| cell(&token["token"]));
            }
            Self::List(page) => {
                let columns = [
                    ("NAME", "/name"),
                    ("ROLE", "/role"),
                    ("DRILLS ONLY", "/drills_only"),
                    ("SUBSCRIBER", "/subscriber"),
                    ("SCOPES", "/scopes"),
                    ("SEES UNREACHED", "/sees_unreached"),
                    ("CREATED", "/created_at"),
                    ("REVOKED", "/revoked_at"),
                    ("EXPIRES", "/expires_at"),
                ];
                let request = client.request(Method::GET, &["tokens"]);
                client.list(request, &page, "tokens", &columns).await?;
            }
            Self::Revoke { name } => {
                let token = client.call(client.request(Method::DELETE, &["tokens", &name])).await?;
                client.show(&token, |token| format!("Revoked `{}`.", cell(&token["name"])));
            }
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub(super) struct Audit {
    /// Only what was done to the alert, incident, subscriber or token with this id
    subject: Option<String>,
    #[command(flatten)]
    page: Page,
}

impl Audit {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let columns = [
            ("WHEN", "/at"),
            ("WHO", "/actor"),
            ("DID", "/action"),
            ("TO", "/subject"),
            ("DETAIL", "/detail"),
        ];
        let request = client.request(Method::GET, &["audit"]).query(&[("subject", self.subject)]);
        client.list(request, &self.page, "entries", &columns).await
    }
}
