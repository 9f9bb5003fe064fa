//! A SOCKS5 proxy (RFC 1928) between the browser and the network. A page's scripts, frames and
//! images are links in fetched content too, so they must not reach private addresses either.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, lookup_host};

use crate::http::{Site, is_public};

const NO_AUTHENTICATION: [u8; 2] = [5, 0];
/// Chromium leaves every name, and every address, for the proxy to resolve.
const CONNECT_BY_NAME: [u8; 4] = [5, 1, 0, 3];
const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];

pub(super) struct Guard<'a> {
    listener: TcpListener,
    /// With no site, nothing is let through.
    site: Option<&'a Site>,
}

impl<'a> Guard<'a> {
    pub async fn open(site: Option<&'a Site>) -> io::Result<Self> {
        Ok(Self { listener: TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, site })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Relays connections until dropped, or until it can accept no more.
    pub async fn serve(&self) -> io::Error {
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok((browser, _)) => connections.push(self.relay(browser)),
                    Err(cause) => return cause,
                },
                Some(_) = connections.next() => {}
            }
        }
    }

    async fn relay(&self, mut browser: TcpStream) -> io::Result<()> {
        let (host, port) = read_target(&mut browser).await?;
        let site = self.site.ok_or(io::ErrorKind::PermissionDenied)?;
        let addresses: Vec<_> = lookup_host((host.as_str(), port)).await?.collect();
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let trusted = |scheme| format!("{scheme}://{host}:{port}").parse().is_ok_and(|url| site.trusts(&url));
        if trusted("http") || trusted("https") || addresses.iter().all(|address| is_public(address.ip())) {
            let mut server = TcpStream::connect(addresses.as_slice()).await?;
            browser.write_all(&CONNECTED).await?;
            tokio::io::copy_bidirectional(&mut browser, &mut server).await?;
        }
        Ok(())
    }
}

async fn read_target(browser: &mut TcpStream) -> io::Result<(String, u16)> {
    let _version = browser.read_u8().await?;
    let _methods = read_counted(browser).await?;
    browser.write_all(&NO_AUTHENTICATION).await?;
    if browser.read_u32().await?.to_be_bytes() != CONNECT_BY_NAME {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let host = String::from_utf8(read_counted(browser).await?).map_err(io::Error::other)?;
    Ok((host, browser.read_u16().await?))
}

async fn read_counted(browser: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; browser.read_u8().await?.into()];
    browser.read_exact(&mut bytes).await?;
    Ok(bytes)
}
