//! The parts of a connection string that the driver does not treat as libpq does.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use regex::Regex;
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};

use super::tls;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// Only a primary will do, whatever the string asks for.
const OVERRULED: &str = "target_session_attrs";

/// Takes out the options that the driver does not parse.
pub fn take_unsupported(text: &str) -> Result<(String, HashMap<String, String>)> {
    let is_url = text.starts_with("postgres://") || text.starts_with("postgresql://");
    let (base, options, separator) = match text.rfind('?') {
        _ if !is_url => ("", keywords(text), " "),
        Some(mark) => (&text[..=mark], text[mark + 1..].split('&').collect(), "&"),
        None => (text, Vec::new(), "&"),
    };
    let (mut kept, mut taken) = (Vec::new(), HashMap::new());
    for option in options {
        let (name, value) = option.split_once('=').unwrap_or_default();
        let value = match is_url {
            true => percent_decode_str(value).decode_utf8().context(name.to_owned())?,
            false => value.trim().trim_matches('\'').into(),
        };
        match (name.trim(), &*value) {
            (OVERRULED, _) | ("gssencmode", "disable" | "prefer") => {}
            (name, value) if tls::OPTIONS.contains(&name) => {
                taken.insert(name.to_owned(), value.to_owned());
            }
            _ => kept.push(option),
        }
    }
    Ok((format!("{base}{}", kept.join(separator)), taken))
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

/// The driver has no way to remove a host, so all else is copied. Where it would wait for hours on
/// a server that has vanished, the defaults are shorter.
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
    #[test]
    fn an_option_inside_a_value_is_not_taken_for_one() {
        let options =
            [r"password='a \' sslmode=disable'", r"user=b\ c", "sslmode = require", "stray"];
        assert_eq!(super::keywords(&options.join(" ")), options);
    }
}
