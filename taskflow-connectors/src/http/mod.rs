//! The one way out over HTTP: shared clients, bounded answers, and errors that say whether to try
//! again. No error holds more of a URL than its host, since a path or query can be a secret.
//!
//! ```no_run
//! # async fn example(url: &url::Url) -> Result<(), taskflow_connectors::http::HttpError> {
//! use taskflow_connectors::http;
//!
//! let response = http::send(http::post(url)?.bearer_auth("token").json(&["hello"])).await?;
//! println!("{}", response.error_for_status()?.text());
//! # Ok(()) }
//! ```

mod address;
mod client;
mod error;
mod response;
mod site;

use std::time::Duration;

pub use address::{is_loopback, is_public};
pub use error::{HttpError, is_transient};
pub use reqwest::{Method, RequestBuilder, StatusCode, header};
pub use response::Response;
pub use site::Site;
use url::Url;

use client::Route;
pub use client::choose_cryptography;

/// How long a whole exchange may take, unless [`RequestBuilder::timeout`] says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);
/// The largest body that is read, counted after decompression.
pub const MAX_BODY_BYTES: usize = 32 << 20;

/// Starts a request to a URL that the user chose. Redirects are returned, never followed, so
/// credentials stay with the host that they were meant for.
pub fn request(method: Method, url: &Url) -> Result<RequestBuilder, HttpError> {
    let route = if is_loopback(url) { Route::Loopback } else { Route::Anywhere };
    Ok(client::shared(url, route)?.request(method, url.clone()))
}

pub fn get(url: &Url) -> Result<RequestBuilder, HttpError> {
    request(Method::GET, url)
}

pub fn post(url: &Url) -> Result<RequestBuilder, HttpError> {
    request(Method::POST, url)
}

/// Starts a `GET` of a URL that fetched content chose. It reaches public addresses only.
pub async fn get_public(url: &Url) -> Result<RequestBuilder, HttpError> {
    let client = client::shared(url, Route::PublicOnly)?;
    address::ensure_public(url).await?;
    Ok(client.get(url.clone()))
}

/// Sends a request and reads the whole answer, whatever its status.
pub async fn send(request: RequestBuilder) -> Result<Response, HttpError> {
    let (client, request) = request.build_split();
    let request = request.map_err(|error| HttpError::from_transport(error, String::new()))?;
    let host = host_of(request.url());
    let failed = |error| HttpError::from_transport(error, host.clone());
    let mut answer = client.execute(request).await.map_err(failed)?;
    let mut body = Vec::new();
    while let Some(chunk) = answer.chunk().await.map_err(failed)? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(HttpError::TooLarge { host });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Response { status: answer.status(), headers: std::mem::take(answer.headers_mut()), body, host })
}

/// The host and port: all of a URL that is safe to show.
pub fn host_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

#[cfg(test)]
mod tests;
