//! Warnings first. Every request passes through here, which bounds the number, memory and time of
//! all others.
//!
//! A request is authenticated, its body is read, and it waits for a turn: first among its token's
//! requests, then among its party's. Only then does its work begin, on the low-priority threads.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use axum::body::{Body, BodyDataStream};
use axum::extract::{FromRequestParts, MatchedPath, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::body::{self, Budget};
use super::class::{Class, Limits, Party, Yields};
use super::connections::Connection;
use super::response;
use super::shed::Shed;
use crate::platform::Platform;
use crate::platform::access::operators::OperatorTokens;
use crate::platform::access::tokens::Authenticator;
use crate::platform::access::{Caller, bearer_token};
use crate::platform::db::Database;
use crate::platform::priority::PriorityGate;
use crate::platform::problem::{Problem, Result};
use crate::platform::trace::{self, Trace};
use crate::platform::turns::Turns;

/// The limit on a body, on most routes and for the public on all.
pub(crate) const SMALL_BODY_LIMIT: usize = 1 << 20;
/// How many requests of one class a token may have waiting.
const MAX_WAITING: usize = 1000;

/// How a route is admitted.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub class: Class,
    /// It does not apply to an import, which is read as it arrives.
    pub body_limit: usize,
    /// Whether it takes a bearer token, and nothing else.
    pub needs_token: bool,
}

pub(crate) struct Admission {
    authenticator: Authenticator,
    /// It has connections that the other cannot take.
    warnings_authenticator: Authenticator,
    operators: OperatorTokens,
    database: Database,
    queues: Mutex<HashMap<(Class, Party), Arc<Queue>>>,
    /// For warnings, and then for each party.
    budgets: [Budget; 4],
    connections: usize,
    priority: PriorityGate,
    low_priority: Handle,
    shed: Shed,
}

struct Queue {
    limits: Limits,
    turns: Arc<Semaphore>,
    /// One token may take all turns but one.
    by_token: Turns,
}

type Turn = [Option<OwnedSemaphorePermit>; 2];

impl Queue {
    fn new(limits: Limits) -> Self {
        let turns = Arc::new(Semaphore::new(limits.at_once));
        Self { limits, turns, by_token: Turns::new(limits.at_once - 1) }
    }

    async fn take_turn(&self, token: &str) -> Result<Turn> {
        let (name, deadline) = (self.limits.name, Instant::now() + self.limits.wait);
        let too_many = || {
            let cause = format!("this client asks for too many {name} at once, so try again");
            Problem::new(StatusCode::TOO_MANY_REQUESTS, cause)
        };
        if self.by_token.count(token) >= MAX_WAITING {
            return Err(too_many());
        }
        let own = timeout_at(deadline, self.by_token.take(token)).await.map_err(|_| too_many())?;
        let shared = timeout_at(deadline, self.turns.clone().acquire_owned()).await;
        let shared = shared.map_err(|_| {
            let cause = format!("the dispatcher is busy with other {name}, so try again");
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, cause)
        })?;
        Ok([own, shared.ok()])
    }
}

impl Admission {
    pub fn new(platform: &Platform, authenticator: Authenticator, shed: Shed) -> Self {
        Self {
            warnings_authenticator: authenticator.on(&platform.reserved_db),
            operators: OperatorTokens::new(&platform.reserved_db),
            database: platform.database.clone(),
            authenticator,
            queues: Mutex::default(),
            budgets: [SMALL_BODY_LIMIT, 64 << 10, 64 << 10, 16 << 10].map(Budget::new),
            connections: platform.db.options().get_max_connections() as usize,
            priority: platform.priority.clone(),
            low_priority: platform.low_priority.handle.clone(),
            shed,
        }
    }

    pub async fn admit(&self, route: Route, request: Request, next: Next) -> Response {
        let trace = Trace::from_headers(|name| request.headers().get(name)?.to_str().ok());
        // The others come too often for a line each.
        let is_logged = trace.is_some() && matches!(route.class, Class::Warning | Class::Dispatch);
        let path = request.extensions().get::<MatchedPath>().filter(|_| is_logged);
        let logged = path.map(|path| format!("{} {}", request.method(), path.as_str()));
        let answering = async {
            let response = self.answer(route, request, next).await;
            if let Some(route) = logged {
                tracing::info!(route, status = response.status().as_u16(), "answered");
            }
            response
        };
        trace::within(trace, answering).await
    }

    async fn answer(&self, route: Route, request: Request, next: Next) -> Response {
        let (mut head, body) = request.into_parts();
        let (mut body, connection) =
            (body.into_data_stream(), head.extensions.remove::<Connection>());
        let busy = |is_warning: bool| connection.as_ref().map(|it| it.busy(is_warning));
        let mut arrived = busy(false);
        let identifying = async {
            let may_warn = route.class == Class::Warning && self.is_from_operator(&head).await?;
            arrived = busy(may_warn);
            self.identify(route, may_warn, &mut head).await
        };
        let (party, token) = match identifying.await {
            Ok(who) => who,
            Err(problem) => {
                return refuse(&head, body, self.database.explain(problem).into_response());
            }
        };
        // Those who may not send get their 403 without touching what is kept for warnings.
        let is_warning = route.class == Class::Warning && party == Party::Operators;
        let class = match route.class {
            Class::Warning if !is_warning => Class::Change,
            class => class,
        };
        let (busy, queue) = (busy(is_warning), self.queue(class, party));
        drop(arrived);

        let waiting = async {
            let (whole, room) = self.read(Route { class, ..route }, party, &mut body).await?;
            self.stand_back(queue.limits.yields == Yields::OnArrival).await;
            let turn = queue.take_turn(&token).await?;
            self.stand_back(queue.limits.yields == Yields::AtItsTurn).await;
            Result::<_>::Ok((whole, room, turn))
        };
        let (whole, room, turn) = match waiting.await {
            Ok(admitted) => admitted,
            Err(problem) => {
                if problem.status == StatusCode::REQUEST_TIMEOUT || problem.says_to_retry() {
                    self.shed.count(queue.limits.name, &problem);
                }
                return refuse(&head, body, problem.into_unlogged_response());
            }
        };

        let body = whole.map_or_else(|| Body::from_stream(body), Body::from);
        let (limits, priority) = (queue.limits, self.priority.clone());
        let (mut answer, answered) = oneshot::channel();
        let working = async move {
            let _held = (turn, busy);
            let first = is_warning.then(|| priority.begin());
            let work = until_client_leaves(next.run(Request::from_parts(head, body)), &mut answer);
            let Some(response) =
                timeout(limits.work, work).await.unwrap_or_else(|_| timed_out(limits))
            else {
                return;
            };
            drop((first, room));
            let priority = Some(&priority).filter(|_| limits.yields == Yields::AtItsTurn);
            response::send(response, answer, priority).await;
        };
        let working = trace::within(Trace::current(), working);
        match class.has_full_priority() {
            true => tokio::spawn(working),
            false => self.low_priority.spawn(working),
        };
        answered.await.unwrap_or_else(|_| Problem::internal("a request panicked").into_response())
    }

    async fn is_from_operator(&self, head: &Parts) -> Result<bool> {
        let Some(token) = bearer_token(head) else { return Ok(false) };
        Ok(self.authenticator.is_given_admin(token) || self.operators.contains(token).await?)
    }

    /// Returns the caller's party, and their token's name.
    async fn identify(
        &self,
        route: Route,
        may_warn: bool,
        head: &mut Parts,
    ) -> Result<(Party, String)> {
        head.extensions.insert(match may_warn {
            true => self.warnings_authenticator.clone(),
            false => self.authenticator.clone(),
        });
        if !route.needs_token {
            return Ok((Party::of(None), String::new()));
        }
        let caller = Caller::from_request_parts(head, &()).await?;
        let who = (Party::of(Some(&caller)), caller.name.clone());
        head.extensions.insert(caller);
        Ok(who)
    }

    fn queue(&self, class: Class, party: Party) -> Arc<Queue> {
        let new = || Arc::new(Queue::new(class.limits(self.connections)));
        self.queues.lock().entry((class, party)).or_insert_with(new).clone()
    }

    /// The whole body with the room that it takes, unless it is an import.
    async fn read(
        &self,
        route: Route,
        party: Party,
        body: &mut BodyDataStream,
    ) -> Result<(Option<Bytes>, Option<OwnedSemaphorePermit>)> {
        let (budget, limit) = match (route.class, party) {
            (Class::Import, _) => return Ok((None, None)),
            (Class::Warning, _) => (0, route.body_limit),
            (_, Party::Public) => (1 + party as usize, SMALL_BODY_LIMIT),
            _ => (1 + party as usize, route.body_limit),
        };
        let (whole, room) = self.budgets[budget].read(body, limit).await?;
        Ok((Some(whole), room))
    }

    async fn stand_back(&self, now: bool) {
        if now {
            self.priority.wait_for_alerts().await;
        }
    }
}

fn refuse(head: &Parts, body: BodyDataStream, response: Response) -> Response {
    // Reading would tell a client that waits for leave to send its body to go ahead.
    if !head.headers.contains_key(header::EXPECT)
        || !head.headers.contains_key(header::CONTENT_LENGTH)
    {
        body::discard(body);
    }
    response
}

fn timed_out(limits: Limits) -> Option<Response> {
    let seconds = limits.work.as_secs();
    let cause = format!("it was stopped after {seconds} s. A change may or may not have been made");
    Some(Problem::new(StatusCode::SERVICE_UNAVAILABLE, cause).into_response())
}

/// Drops `work` once its client has left, but not in the middle of a step. A query or a computation
/// would go on without it, and outside any limit.
async fn until_client_leaves(
    work: impl Future<Output = Response>,
    client: &mut oneshot::Sender<Response>,
) -> Option<Response> {
    let mut work = pin!(work);
    poll_fn(|context| match client.is_closed() {
        true => Poll::Ready(None),
        false => work.as_mut().poll(context).map(Some),
    })
    .await
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_token_cannot_take_every_turn() {
        let queue = Queue::new(Class::Lookup.limits(6));
        let status = async |token| queue.take_turn(token).await.unwrap_err().status;
        let _greedy = queue.take_turn("greedy").await.unwrap();
        assert_eq!(status("greedy").await, StatusCode::TOO_MANY_REQUESTS);
        let other = queue.take_turn("other").await.unwrap();
        assert_eq!(status("third").await, StatusCode::SERVICE_UNAVAILABLE);
        drop(other);
        assert!(queue.take_turn("third").await.is_ok());
    }

    #[tokio::test]
    async fn work_whose_client_has_left_takes_no_further_step() {
        let ((mut client, left), (end_step, step)) = (oneshot::channel(), oneshot::channel());
        let work = async {
            let () = step.await.unwrap();
            panic!("it went on")
        };
        let mut working = pin!(until_client_leaves(work, &mut client));
        assert!(working.as_mut().now_or_never().is_none());
        drop(left);
        end_step.send(()).unwrap();
        assert!(working.await.is_none());
    }
}
