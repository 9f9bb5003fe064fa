//! Who may use the dashboard and the HTTP API, and where they find them.

mod config;
mod keyring;

use std::fs;

use taskflow_core::digest;
use url::Url;

pub use self::config::{PublicUrl, ServerConfig};
pub use self::keyring::{Holder, Keyring, Pass, Scope, TOKEN_VARIABLE};
use crate::gates::Gate;
use crate::{Engine, Error};

const URL_FILE: &str = "url";

/// Tells other processes where the daemon listens.
pub fn announce(engine: &Engine, url: &Url) -> Result<(), Error> {
    let path = engine.home.run().join(URL_FILE);
    fs::write(&path, url.as_str()).map_err(Error::io("write", &path))
}

/// The dashboard's address: the configured one, or else that of the daemon if it is running.
pub fn dashboard_url(engine: &Engine) -> Option<Url> {
    if let Some(PublicUrl(url)) = &engine.config.server.public_url {
        return Some(url.clone());
    }
    let announced = fs::read_to_string(engine.home.run().join(URL_FILE)).ok()?;
    announced.parse().ok().filter(|_| engine.daemon_is_up())
}

/// A link with which this one gate can be read and decided, while it is open.
pub fn gate_link(engine: &Engine, gate: &Gate) -> Option<String> {
    Some(format!("{}gate/{}/{}", dashboard_url(engine)?, gate.approval_id, link_key(gate)))
}

/// The secret in a gate's link. The resume token cannot be worked out from it.
pub fn link_key(gate: &Gate) -> String {
    digest(format!("link {}", gate.token)).split_off(32)
}

/// The pass follows the `#`, so that it reaches no proxy's log, and a program that fetches links spends none.
pub fn sign_in_link(dashboard: &Url, pass: &str) -> String {
    format!("{dashboard}sign-in#{pass}")
}
