//! Reading a request's body, within limits.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;

use crate::problem::Problem;

/// The largest body, in bytes, that most routes take.
pub const USUAL_LIMIT: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn read(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_large = || {
        let message = format!("the body is larger than this route's limit of {} KiB", limit >> 10);
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    };
    let too_slow =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body did not arrive in time");
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    tokio::time::timeout(PATIENCE, axum::body::to_bytes(body, limit))
        .await
        .map_err(too_slow)?
        .map_err(|_| too_large())
}
