//! Tells public addresses from those of this machine and its private networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::HttpError;

/// Whether the URL names this machine outright.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    }
}

/// Refuses a URL whose host is, or resolves to, a private address.
pub(super) async fn ensure_public(url: &Url) -> Result<(), HttpError> {
    let host = url.host_str().unwrap_or_default();
    let addresses = match url.host() {
        Some(Host::Ipv4(ip)) => vec![ip.into()],
        Some(Host::Ipv6(ip)) => vec![ip.into()],
        // Behind a proxy a public name may not resolve here; otherwise the request reports it.
        _ => lookup(host).await.unwrap_or_default().iter().map(SocketAddr::ip).collect(),
    };
    refuse_private(host, addresses)
}

/// Checks the very addresses that are connected to, since a name can change between two lookups.
pub(super) struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses = lookup(name.as_str()).await?;
            if !is_proxy(name.as_str()) {
                refuse_private(name.as_str(), addresses.iter().map(SocketAddr::ip))?;
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

async fn lookup(host: &str) -> std::io::Result<Vec<SocketAddr>> {
    Ok(tokio::net::lookup_host((host, 0)).await?.collect())
}

fn is_proxy(host: &str) -> bool {
    ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .any(|proxy| proxy.split(['/', '@', ':']).any(|part| part.eq_ignore_ascii_case(host)))
}

fn refuse_private(host: &str, addresses: impl IntoIterator<Item = IpAddr>) -> Result<(), HttpError> {
    if addresses.into_iter().all(is_public) {
        Ok(())
    } else {
        Err(HttpError::Private { host: host.to_owned() })
    }
}

/// Whether the address is on the open internet.
pub fn is_public(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => is_public_v4(ip),
        IpAddr::V6(ip) => embedded_v4(ip).map_or(ip.segments()[0] & 0xe000 == 0x2000, is_public_v4),
    }
}

fn is_public_v4(ip: Ipv4Addr) -> bool {
    // "This network", carrier-grade NAT, protocol assignments, benchmarking, multicast and above.
    let reserved = matches!(
        ip.octets(),
        [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..]
    );
    !(reserved || ip.is_loopback() || ip.is_private() || ip.is_link_local())
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address leads to.
fn embedded_v4(ip: Ipv6Addr) -> Option<Ipv4Addr> {
    match ip.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low))),
        _ => None,
    }
}
