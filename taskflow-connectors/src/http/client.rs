use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, redirect};
use url::Url;

use super::address::PublicResolver;
use super::{DEFAULT_TIMEOUT, HttpError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(super) enum Route {
    /// This machine, which a proxy could not reach.
    Loopback,
    Anywhere,
    PublicOnly,
}

type Slot = OnceLock<Result<Client, HttpError>>;

/// The process's client for this route and scheme, built on first use.
pub(super) fn shared(url: &Url, route: Route) -> Result<&'static Client, HttpError> {
    static CLIENTS: [[Slot; 2]; 3] = [const { [const { OnceLock::new() }; 2] }; 3];
    let tls = match url.scheme() {
        "https" => true,
        "http" => false,
        other => return Err(HttpError::Invalid(format!("`{other}:` is not a web address; use https:"))),
    };
    CLIENTS[route as usize][usize::from(tls)].get_or_init(|| build(route, tls)).as_ref().map_err(Clone::clone)
}

/// Must come before any use of TLS in the process.
pub fn choose_cryptography() {
    // This fails only when a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn build(route: Route, tls: bool) -> Result<Client, HttpError> {
    choose_cryptography();
    let builder = Client::builder()
        .user_agent(concat!("taskflow/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(DEFAULT_TIMEOUT);
    let builder = match route {
        Route::Loopback => builder.no_proxy(),
        Route::Anywhere => builder,
        Route::PublicOnly => builder.dns_resolver(PublicResolver),
    };
    // Loading the system's root certificates takes milliseconds that plain HTTP need not pay.
    let builder = if tls { builder } else { builder.tls_certs_only([]) };
    builder.build().map_err(|error| HttpError::from_transport(error, String::new()))
}
