//! One download, through the proxy that the environment names.

use std::time::Duration;

use ureq::http::{Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::error::{Result, bail, format_causes, format_error};

const MAX_BYTES: u64 = 2_000_000_000;
const MAX_REDIRECTS: usize = 10;

/// The proxy for the scheme of `address`. ureq's own choice ignores the scheme, and skips a value that it cannot parse.
pub fn find_proxy(address: &Uri) -> Result<Option<Proxy>> {
    if Proxy::try_from_env().is_some_and(|proxy| proxy.is_no_proxy(address)) {
        return Ok(None);
    }
    let names = [address.scheme_str().unwrap_or_default(), "all"].map(|scheme| format!("{scheme}_proxy"));
    let mut names = names.into_iter().flat_map(|name| [name.clone(), name.to_uppercase()]);
    let variable = names.find_map(|name| Some((std::env::var_os(&name).filter(|value| !value.is_empty())?, name)));
    let Some((value, name)) = variable else { return Ok(None) };
    // The message leaves out the value, which may hold a password.
    Proxy::new(&value.to_string_lossy()).map(Some).map_err(|_| format_error!(Download, "${name} is not a proxy's URL"))
}

/// The address that the `location` of a redirect from `base` stands for.
fn resolve_location(base: &Uri, location: &str) -> Result<Uri> {
    let (scheme, host) = (base.scheme_str().unwrap_or_default(), base.authority().map_or("", |host| host.as_str()));
    let has_scheme = location.split(['/', '?', '#']).next().is_some_and(|start| start.contains(':'));
    let prefix = match location.as_bytes() {
        _ if has_scheme => String::new(),
        [b'/', b'/', ..] => format!("{scheme}:"),
        [b'/', ..] => format!("{scheme}://{host}"),
        [b'?', ..] => format!("{scheme}://{host}{}", base.path()),
        _ => format!("{scheme}://{host}{}/", base.path().rsplit_once('/').map_or("", |(directory, _)| directory)),
    };
    (prefix + location).parse().map_err(|error| format_error!(Download, "cannot follow {location:?}: {error}"))
}

/// The body at `address`, however long it takes, unless the connection is idle for `timeout`.
///
/// Redirects are followed here, since one may change the scheme and so the proxy.
#[allow(
    deprecated,
    reason = "`ring` lacks post-quantum key exchange, which public data pinned by its hash can do without"
)]
pub fn download(
    mut address: Uri,
    timeout: Duration,
    find_proxy: &dyn Fn(&Uri) -> Result<Option<Proxy>>,
) -> Result<Vec<u8>> {
    // An error only means that the program has chosen a provider already.
    rustls::crypto::ring::default_provider().install_default().ok();
    let convert_error = |error: ureq::Error| format_error!(Download, "{}", format_causes(&error));
    for _ in 0..=MAX_REDIRECTS {
        let config = Agent::config_builder()
            .proxy(find_proxy(&address)?)
            .max_redirects(0)
            // The hash is that of the file, and without this header a server may compress it.
            .accept_encoding("identity")
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_resolve(Some(timeout))
            .timeout_connect(Some(timeout))
            .timeout_per_write(Some(timeout))
            .timeout_per_read(Some(timeout));
        let mut response = config.build().new_agent().get(&address).call().map_err(convert_error)?;
        match response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection()) {
            Some(location) => address = resolve_location(&address, &String::from_utf8_lossy(location.as_bytes()))?,
            None => return response.body_mut().with_config().limit(MAX_BYTES).read_to_vec().map_err(convert_error),
        }
    }
    bail!(Download, "there are more than {MAX_REDIRECTS} redirects")
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_stalled_body_times_out() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            stream.read_exact(&mut [0]).unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nx,y\n").unwrap();
            stream.read_to_end(&mut Vec::new()).ok();
        });
        let error = download(address, Duration::from_millis(200), &|_| Ok(None)).unwrap_err();
        assert!(error.to_string().contains("timeout"), "{error}");
    }

    #[test]
    fn locations_are_resolved_against_the_request() {
        let base = "http://a.test:81/b/c?d".parse().unwrap();
        let cases = [
            ("https://e.test/f", "https://e.test/f"),
            ("//e.test/f", "http://e.test/f"),
            ("/f?g=h:i", "http://a.test:81/f?g=h:i"),
            ("?g", "http://a.test:81/b/c?g"),
            ("f/g", "http://a.test:81/b/f/g"),
        ];
        for (location, expected) in cases {
            assert_eq!(resolve_location(&base, location).unwrap(), expected);
        }
    }
}
