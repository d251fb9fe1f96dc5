//! The parts of a connection string that the driver does not treat as libpq does.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};

use super::tls;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// Only a primary will do, whatever the string asks for.
const OVERRULED: &str = "target_session_attrs";

/// Rewrites a connection string so that the driver reads it as libpq would, and takes out the
/// options of TLS, which the driver does not parse.
pub fn take_unsupported(text: &str) -> Result<(String, HashMap<String, String>)> {
    let url = UrlParts::of(text);
    let options = url.as_ref().map_or_else(|| keywords(text), |url| url.query.split('&').collect());
    let (mut kept, mut taken) = (Vec::new(), HashMap::new());
    let (mut hosts, mut ports) = (Vec::new(), Vec::new());
    for option in options.into_iter().filter(|option| !option.is_empty()) {
        let (name, written) = option.split_once('=').unwrap_or_default();
        let value = match url {
            Some(_) => percent_decode_str(written).decode_utf8().context(name.to_owned())?,
            None => written.trim().trim_matches('\'').into(),
        };
        match (name.trim(), &*value) {
            (OVERRULED, _) | ("gssencmode", "disable" | "prefer") => {}
            (name, value) if tls::OPTIONS.contains(&name) => {
                taken.insert(name.to_owned(), value.to_owned());
            }
            ("keepalives_count", _) => kept.push(format!("keepalives_retries={written}")),
            ("host", list) if url.is_some() => hosts.extend(list.split(',').map(encode)),
            ("port", list) if url.is_some() => ports.extend(list.split(',').map(encode)),
            _ => kept.push(option.to_owned()),
        }
    }
    Ok((url.map_or_else(|| kept.join(" "), |url| url.rebuild(hosts, ports, &kept)), taken))
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// `postgres://{credentials}{servers}{path}?{query}`, each part as it was written.
struct UrlParts<'a> {
    credentials: &'a str,
    servers: &'a str,
    path: &'a str,
    query: &'a str,
}

impl<'a> UrlParts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let rest = text.strip_prefix("postgres://").or(text.strip_prefix("postgresql://"))?;
        // A password may have a bare `/` or `?` in it, and an option a bare `@`: `/db?user=a@b`.
        let at_is_in_option = Regex::new(r"^[^@]*/[^@]*\?\w+=").expect("the pattern is a constant");
        let at = rest.find('@').filter(|_| !at_is_in_option.is_match(rest));
        let (credentials, rest) = rest.split_at(at.map_or(0, |at| at + 1));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Some(Self { credentials, servers, path, query })
    }

    /// In libpq, `host` and `port` options replace the URL's own, where the driver would add them.
    /// So the driver gets every server as options, and none before the path.
    fn rebuild(&self, hosts: Vec<String>, ports: Vec<String>, options: &[String]) -> String {
        let split = |server: &str| {
            let port = server.rsplit_once(':').filter(|_| !server.ends_with(']'));
            let (host, port) = port.unwrap_or((server, ""));
            (host.trim_matches(['[', ']']).to_owned(), port.to_owned())
        };
        let (own_hosts, own_ports) = self.servers.split(',').map(split).unzip();
        let or_own = |given: Vec<String>, own| if given.is_empty() { own } else { given };
        let hosts = or_own(hosts, own_hosts).into_iter().filter(|host| !host.is_empty());
        let mut query: Vec<_> = hosts.map(|host| format!("host={host}")).collect();
        query.push(format!("port={}", or_own(ports, own_ports).join(",")));
        query.extend_from_slice(options);
        let (path, query) = (self.path, query.join("&").replace('@', "%40"));
        format!("postgres://{}{path}?{query}", self.credentials)
    }
}

/// Splits `name=value name = 'a value'` after each value. What is no option is left for the driver
/// to refuse.
fn keywords(text: &str) -> Vec<&str> {
    let option = r"(?s)\w+\s*=\s*('(\\.|[^'\\])*'|(\\.|\S)*)|\S+";
    let option = Regex::new(option).expect("the pattern is a constant");
    option.find_iter(text).map(|found| found.as_str()).collect()
}

/// For each host, a configuration for each of the `ways` to try it.
pub fn split_by_host(config: &Config, ways: &[SslMode]) -> Result<Vec<Vec<Config>>> {
    let (hosts, addresses, ports) =
        (config.get_hosts(), config.get_hostaddrs(), config.get_ports());
    let count = hosts.len().max(addresses.len());
    ensure!(
        [hosts.len(), addresses.len()].iter().all(|&given| given == 0 || given == count)
            && (ports.len() <= 1 || ports.len() == count),
        "host, hostaddr and port must list the same number of servers"
    );
    if let Some(brief) = config.get_tcp_user_timeout().filter(|timeout| timeout.as_secs() == 0) {
        log::warn!(
            "tcp_user_timeout is in milliseconds, and {brief:?} may break sound connections"
        );
    }
    let split = |index: usize| {
        let (mut one, mut ways) = (without_hosts(config), ways);
        one.port(*ports.get(index).or(ports.first()).unwrap_or(&5432));
        match hosts.get(index) {
            Some(Host::Tcp(name)) => one.host(name),
            Some(Host::Unix(folder)) => {
                ways = &[SslMode::Disable];
                one.host_path(folder)
            }
            None => one.host(addresses[index].to_string()),
        };
        if let Some(&address) = addresses.get(index) {
            one.hostaddr(address);
        }
        ways.iter().map(|&way| one.clone().ssl_mode(way).clone()).collect()
    };
    Ok((0..count).map(split).collect())
}

/// A copy of everything but the hosts, since the driver has no way to remove one. It also sets
/// timeouts that were not given: the driver's own would wait hours for a server that has vanished.
fn without_hosts(from: &Config) -> Config {
    let seconds = Duration::from_secs;
    let idle = Some(from.get_keepalives_idle());
    let idle = idle.filter(|&idle| idle != Config::new().get_keepalives_idle());
    let mut to = Config::new();
    to.application_name(from.get_application_name().unwrap_or("stockade"))
        .target_session_attrs(TargetSessionAttrs::ReadWrite)
        .ssl_negotiation(from.get_ssl_negotiation())
        .channel_binding(from.get_channel_binding())
        .connect_timeout(from.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT))
        .tcp_user_timeout(from.get_tcp_user_timeout().copied().unwrap_or(seconds(10)))
        .keepalives(from.get_keepalives())
        .keepalives_idle(idle.unwrap_or(seconds(5)))
        .keepalives_interval(from.get_keepalives_interval().unwrap_or(seconds(2)))
        .keepalives_retries(from.get_keepalives_retries().unwrap_or(3));
    from.get_user().map(|user| to.user(user));
    from.get_password().map(|password| to.password(password));
    from.get_dbname().map(|name| to.dbname(name));
    from.get_options().map(|options| to.options(options));
    to
}

#[cfg(test)]
mod tests {
    use tokio_postgres::Config;

    fn read(text: &str) -> Config {
        super::take_unsupported(text).unwrap().0.parse().unwrap()
    }

    #[test]
    fn a_url_means_what_it_means_to_libpq() {
        for (url, keywords) in [
            ("postgres:///shop?host=a,b&port=1,2", "dbname=shop host=a,b port=1,2"),
            ("postgres://a/shop?port=7", "dbname=shop host=a port=7"),
            ("postgres://a:7/shop?host=%2Frun", "dbname=shop host=/run port=7"),
            ("postgresql://%2Frun/shop", "dbname=shop host=/run port=5432"),
            ("postgres://a:1,[::1],[::2]:3", "host=a,::1,::2 port=1,5432,3"),
            (
                "postgres://me:x/y?z@a?keepalives_count=4",
                "user=me password=x/y?z host=a port=5432 keepalives_count=4",
            ),
            ("postgres://a/shop?user=me@corp", "user=me@corp dbname=shop host=a port=5432"),
        ] {
            assert_eq!(read(url), read(keywords), "{url}");
        }
    }

    #[test]
    fn tcp_options_have_libpqs_names_and_units() {
        let config = read("postgres://a?keepalives_count=4&tcp_user_timeout=1500");
        assert_eq!(config.get_keepalives_retries(), Some(4));
        assert_eq!(config.get_tcp_user_timeout().unwrap().as_millis(), 1500);
    }

    #[test]
    fn an_option_inside_a_value_is_not_taken_for_one() {
        let options =
            [r"password='a \' sslmode=disable'", r"user=b\ c", "sslmode = require", "stray"];
        assert_eq!(super::keywords(&options.join(" ")), options);
    }
}
