//! What every route uses: the server, admission, extractors that reject with problem documents, and
//! paging.

mod admission;
mod body;
mod class;
mod connections;
mod etag;
mod extract;
mod paging;
mod response;
mod server;
mod shed;
mod upload;

pub(crate) use admission::{Admission, Route, SMALL_BODY_LIMIT};
pub(crate) use body::BODY_LIMIT;
pub(crate) use class::Class;
pub(crate) use etag::{ETag, IfMatch};
pub(crate) use extract::{Body, Json, Path, Query};
pub(crate) use paging::Paging;
pub(crate) use server::{CurrentRouter, HttpConfig, HttpServer, tls};
pub(crate) use shed::Shed;
pub(crate) use upload::{ImportQuery, Upload};
