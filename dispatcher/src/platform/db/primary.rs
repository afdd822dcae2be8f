//! Finding, among the hosts, the one that takes writes.

use std::cmp::Reverse;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Row};
use tokio::time::{Instant, timeout_at};

use super::fault::{Fault, NoPrimary};
use super::{hosts, session, sockets};

/// A server that took writes when it was found.
pub(super) struct Primary {
    pub options: PgConnectOptions,
    /// Where the host's name led then.
    pub addresses: Vec<SocketAddr>,
    /// When it started, which tells two servers behind one address apart.
    pub started: String,
    /// Rises with each promotion. It is read only where there are hosts to choose from.
    pub timeline: Option<u32>,
}

/// Tries all hosts at once, for at most `limit`. Of those that take writes, it gives the last to be
/// promoted, and then the first in the list. None on a timeline before `since` will do.
pub(super) async fn find(
    hosts: &[PgConnectOptions],
    schema: Option<&str>,
    since: Option<u32>,
    limit: Duration,
) -> Result<(Primary, PgConnection), NoPrimary> {
    let mut attempts = FuturesUnordered::new();
    for (number, host) in hosts.iter().enumerate() {
        attempts.push(async move { (number, connect(host, schema, hosts.len() > 1).await) });
    }
    let mut faults: Vec<_> = hosts.iter().map(|host| (hosts::name(host), Fault::Silent)).collect();
    let (mut found, mut deadline) = (Vec::new(), Instant::now() + limit);
    while let Ok(Some((number, attempt))) = timeout_at(deadline, attempts.next()).await {
        match attempt {
            Err(fault) => faults[number].1 = fault,
            Ok((primary, _)) if primary.timeline.is_some() && primary.timeline < since => {
                faults[number].1 = Fault::Superseded;
            }
            Ok((primary, connection)) => {
                found.push(((Reverse(primary.timeline), number), (primary, connection)));
                // A host that is down may never answer, so the rest get only a little longer.
                deadline = deadline.min(Instant::now() + limit / 5);
            }
        }
    }
    let best = found.into_iter().min_by_key(|(rank, _)| *rank);
    best.map(|(_, best)| best).ok_or(NoPrimary(faults))
}

async fn connect(
    host: &PgConnectOptions,
    schema: Option<&str>,
    is_one_of_several: bool,
) -> Result<(Primary, PgConnection), Fault> {
    let mut connection = host.connect().await?;
    refuse_shared_sessions(&mut connection, host).await?;
    session::set_up(&mut connection, schema, Default::default()).await?;
    probe(&mut connection).await?;
    let started = "SELECT extract(epoch FROM pg_postmaster_start_time())::text";
    let started = connection.fetch_one(started).await?.try_get(0)?;
    let timeline = if is_one_of_several { timeline(&mut connection).await? } else { None };
    let addresses = sockets::addresses_of(host).await;
    Ok((Primary { options: host.clone(), addresses, started, timeline }, connection))
}

/// Fails unless a commit would go through now.
pub(super) async fn probe(connection: &mut PgConnection) -> Result<(), Fault> {
    let state = sqlx::query_as(
        "SELECT current_setting('transaction_read_only') = 'on',
                current_setting('synchronous_standby_names') <> ''
                    AND current_setting('synchronous_commit') NOT IN ('off', 'local')",
    );
    let (is_read_only, needs_standby): (bool, bool) = state.fetch_one(&mut *connection).await?;
    if is_read_only {
        return Err(Fault::ReadOnly);
    }
    if !needs_standby {
        return Ok(());
    }
    // A standby that has frozen still counts as connected. Then the leases' renewals show the wait.
    let is_stuck = sqlx::query_scalar(
        "SELECT NOT EXISTS (SELECT FROM pg_stat_replication) OR EXISTS (
             SELECT FROM pg_stat_activity
             WHERE wait_event = 'SyncRep' AND query_start < now() - interval '3 seconds')",
    );
    match if_allowed(is_stuck.fetch_one(connection).await)? {
        Some(true) => Err(Fault::NoStandby),
        _ => Ok(()),
    }
}

async fn timeline(connection: &mut PgConnection) -> sqlx::Result<Option<u32>> {
    let digits = sqlx::query_scalar("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)");
    let digits: Option<String> = if_allowed(digits.fetch_one(connection).await)?;
    Ok(digits.and_then(|digits| u32::from_str_radix(&digits, 16).ok()))
}

/// Hosted and hardened servers keep some facts to themselves.
fn if_allowed<T>(answer: sqlx::Result<T>) -> sqlx::Result<Option<T>> {
    match answer {
        Err(sqlx::Error::Database(_)) => Ok(None),
        answer => answer.map(Some),
    }
}

/// A pooler in transaction mode keeps neither settings, `LISTEN` nor the migrations' lock. It shows
/// itself by giving two connections one server process, or one connection two.
async fn refuse_shared_sessions(
    first: &mut PgConnection,
    host: &PgConnectOptions,
) -> Result<(), Fault> {
    let mut second = host.connect().await?;
    let mut seen = Vec::new();
    for _ in 0..2 {
        seen.push([process_of(first).await?, process_of(first).await?]);
        seen.push([process_of(&mut second).await?, process_of(&mut second).await?]);
    }
    second.close().await?;
    let (one, other) = (seen[0][0], seen[1][0]);
    match one != other && seen == [[one; 2], [other; 2], [one; 2], [other; 2]] {
        true => Ok(()),
        false => Err(Fault::SharedSessions),
    }
}

/// It prepares no statement, which would be left behind in a shared session. The `SET` has no
/// effect, but some proxies give a connection a session of its own once they see one.
async fn process_of(connection: &mut PgConnection) -> sqlx::Result<i32> {
    connection.fetch_one("SET hailer.session = on; SELECT pg_backend_pid()").await?.try_get(0)
}
