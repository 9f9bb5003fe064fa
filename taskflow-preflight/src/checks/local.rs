//! Checks that need nothing but this machine and a socket.

use std::path::Path;

use taskflow_core::{Env, Failure, SecretRef};
use tokio::net::TcpStream;

/// An empty variable counts as unset. The value is never shown.
pub fn variable(name: &str, env: &Env) -> Result<String, Failure> {
    SecretRef::Env(name.to_owned()).read(env).map(|_| "is set".to_owned()).map_err(Failure::permanent)
}

/// Looks where a step's shell would.
pub fn program(name: &str, env: &Env, dir: &Path) -> Result<String, Failure> {
    let path = which::which_in(name, env.get("PATH"), dir).map_err(|_| {
        Failure::permanent(if name.contains('/') {
            "there is no such program; check the path, and that the file is executable"
        } else {
            "it is not on PATH; install it, or add its folder to PATH where taskflow runs"
        })
    })?;
    Ok(path.display().to_string())
}

pub async fn port(address: &str) -> Result<String, Failure> {
    TcpStream::connect(address).await.map(|_| "accepts connections".to_owned()).map_err(|cause| {
        Failure::transient(format_args!(
            "cannot connect: {cause}; start the service, or check the address and the network"
        ))
    })
}
