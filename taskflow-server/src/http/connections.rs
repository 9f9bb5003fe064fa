//! Accepting connections, within limits that `axum::serve` does not offer.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::IntoResponse;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::problem::Problem;

/// Well under the usual limit on open files, which the daemon's flows share.
const MOST_CONNECTIONS: u32 = 512;
/// For a request's headers to arrive, and so for an idle connection to be used again.
const HEADER_PATIENCE: Duration = Duration::from_secs(30);
const GRACE: Duration = Duration::from_secs(1);

pub(super) async fn serve(mut socket: TcpListener, router: Router, closing: CancellationToken) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS as usize));
    let accept = async {
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let (stream, _) = Listener::accept(&mut socket).await;
            let conversation = converse(stream, router.clone(), closing.clone());
            tokio::spawn(async move {
                conversation.await;
                drop(place);
            });
        }
    };
    closing.run_until_cancelled(accept).await;
    drop(socket);
    let _ = tokio::time::timeout(GRACE, places.acquire_many(MOST_CONNECTIONS)).await;
}

async fn converse(stream: TcpStream, router: Router, closing: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_PATIENCE)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = std::pin::pin!(connection);
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Hyper drops a handler whose caller hangs up, which would leave a cancel or a delivery half done.
pub(super) async fn see_through(request: Request, next: Next) -> impl IntoResponse {
    tokio::spawn(next.run(request)).await.map_err(Problem::internal)
}
