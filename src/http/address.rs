//! Whose request it is, when it has no token.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use actix_web::{HttpRequest, http::header::X_FORWARDED_FOR};

use crate::settings::Proxy;

/// The nearest sender that is not one of our proxies. It could have forged the hops before it.
pub fn of(request: &HttpRequest, proxies: &[Proxy]) -> IpAddr {
    let is_proxy = |address: &IpAddr| proxies.iter().any(|proxy| proxy.0.contains(address));
    let peer = request.peer_addr().map(|peer| peer.ip().to_canonical());
    let mut sender = peer.unwrap_or(Ipv4Addr::UNSPECIFIED.into());
    if is_proxy(&sender) {
        let headers = request.headers().get_all(X_FORWARDED_FOR);
        let hops = headers.rev().flat_map(|hops| hops.as_bytes().rsplit(|&byte| byte == b','));
        for hop in hops.map_while(parse) {
            sender = hop;
            if !is_proxy(&sender) {
                break;
            }
        }
    }
    match sender {
        // One subscriber has a whole /64 to choose from.
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// Some load balancers add the port.
fn parse(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let address = hop.parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip()));
    address.ok().map(|address: IpAddr| address.to_canonical())
}
