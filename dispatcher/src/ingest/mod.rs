//! The ways in for alerts and reports: HTTP, CAP, polled feeds, and inlets on the brokers.

pub(crate) mod cap;
pub(crate) mod feeds;
pub(crate) mod http;
pub(crate) mod inlets;
pub(crate) mod positions;
