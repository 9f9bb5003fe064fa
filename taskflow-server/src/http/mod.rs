//! The HTTP server that carries the API and the dashboard.

pub(crate) mod body;
mod connections;
mod guard;
mod rate;

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Deref;
use std::sync::Arc;

use axum::{Router, middleware};
use taskflow_runtime::access::{self, Keyring, TOKEN_VARIABLE};
use taskflow_runtime::{Engine, Error};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use url::Url;

pub(crate) use self::guard::require;
use self::rate::Rates;
use crate::{Service, api, dashboard};

/// Where other machines can try tokens, one that a person chose must be too long to guess.
const SHORTEST_EXPOSED_TOKEN: usize = 24;

/// What every handler can reach.
pub struct App {
    service: Service,
    pub keyring: Keyring,
    pub rates: Rates,
    /// Where people reach the dashboard.
    pub url: Url,
}

impl Deref for App {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

/// An address that is bound, and does not answer yet.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    keyring: Keyring,
}

pub struct Server {
    app: Arc<App>,
    closing: CancellationToken,
    serving: JoinHandle<()>,
}

impl Listener {
    /// Binds `address`, or else the configured one.
    pub async fn bind(engine: &Engine, address: Option<&str>) -> Result<Self, Error> {
        let config = &engine.config.server;
        let wanted = address.unwrap_or(&config.listen);
        let unbound = |cause| {
            let fix = if engine.daemon_is_up() {
                "a daemon already serves this TASKFLOW_HOME"
            } else {
                "give a free HOST:PORT with --listen"
            };
            Error::refused(format_args!("cannot listen on {wanted}: {cause}; {fix}"))
        };
        let socket = TcpListener::bind(wanted).await.map_err(unbound)?;
        let (address, keyring) = (socket.local_addr().map_err(unbound)?, Keyring::open(engine)?);
        let is_exposed = !address.ip().is_loopback() || config.public_url.is_some();
        if is_exposed && keyring.owner_token().len() < SHORTEST_EXPOSED_TOKEN {
            return Err(Error::refused(format_args!(
                "other machines could guess {TOKEN_VARIABLE}; give it at least {SHORTEST_EXPOSED_TOKEN} \
                 characters, or unset it to have one generated"
            )));
        }
        Ok(Self { socket, address, keyring })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn serve(self, service: Service) -> Result<Server, Error> {
        let Self { socket, mut address, keyring } = self;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let (engine, local) =
            (service.engine(), format!("http://{address}").parse().map_err(Error::refused)?);
        access::announce(engine, &local)?;
        let url = engine.config.server.public_url.clone().map_or(local, |public| public.0);
        let app = Arc::new(App { rates: Rates::new(&engine.config.server), service, keyring, url });
        let router = Router::new()
            .merge(api::routes())
            .merge(dashboard::routes())
            .layer(middleware::from_fn(connections::see_through))
            .layer(middleware::map_response(guard::shield))
            .with_state(Arc::clone(&app));
        let closing = CancellationToken::new();
        let serving = tokio::spawn(connections::serve(socket, router, closing.clone()));
        Ok(Server { app, closing, serving })
    }
}

impl Server {
    /// A link that signs the owner in, once.
    pub fn sign_in_link(&self) -> Result<String, Error> {
        Ok(access::sign_in_link(&self.app.url, &self.app.keyring.invite(None)?))
    }

    /// Takes no more requests, and gives those in hand a moment to finish.
    pub async fn stop(self) {
        self.closing.cancel();
        let _ = self.serving.await;
    }
}
