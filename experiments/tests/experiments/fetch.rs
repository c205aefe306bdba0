//! Data by address, from a server on the loopback interface.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sha2::{Digest, Sha256};

use crate::{fails, sparsegp, succeeds, table};

/// Answers with `status` and a table, or with 406 unless the request rules out compression.
/// Returns the table's address and a count of requests.
fn serve(status: &str) -> (String, Arc<AtomicUsize>) {
    let status = status.to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, requests) =
        (format!("http://{}/set/data.csv", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let counter = requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let headers = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let is_identity =
                headers.filter(|line| line.eq_ignore_ascii_case("accept-encoding: identity")).count() == 1;
            let status = if is_identity { &status } else { "406 Not Acceptable" };
            counter.fetch_add(1, Ordering::SeqCst);
            let body = table(100);
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
                .ok();
        }
    });
    (url, requests)
}

fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn dry_run(directory: &Path, url: &str, sha256: &str) -> Command {
    fs::write(directory.join("study.toml"), format!("[data]\npath = 'set.csv'\nurl = '{url}'\nsha256 = '{sha256}'"))
        .unwrap();
    let mut command = sparsegp(directory, &["sweep", "study.toml", "--dry-run"]);
    command.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
    command
}

#[test]
fn a_file_is_fetched_once_and_again_if_damaged() {
    let (directory, (url, requests), hash) = (tempfile::tempdir().unwrap(), serve("200 OK"), sha256(&table(100)));
    for _ in 0..2 {
        assert!(succeeds(&mut dry_run(directory.path(), &url, &hash)).contains("80 training and 20 test rows"));
    }
    assert_eq!(requests.load(Ordering::SeqCst), 1);
    let cached = fs::read_dir(directory.path().join("cache").join(&hash)).unwrap().next().unwrap().unwrap();
    fs::write(cached.path(), table(50)).unwrap();
    assert!(succeeds(&mut dry_run(directory.path(), &url, &hash)).contains("80 training"));
    assert_eq!(requests.load(Ordering::SeqCst), 2);
}

#[test]
fn a_local_copy_comes_first() {
    let (directory, store, (url, requests)) =
        (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap(), serve("200 OK"));
    fs::write(store.path().join("set.csv"), table(50)).unwrap();
    assert!(
        succeeds(dry_run(directory.path(), &url, &sha256("")).env("SPARSEGP_DATA", store.path()))
            .contains("40 training")
    );
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}

#[test]
fn a_wrong_file_or_a_refusal_keeps_nothing() {
    let directory = tempfile::tempdir().unwrap();
    assert!(fails(&mut dry_run(directory.path(), &serve("200 OK").0, &sha256("other"))).contains(&sha256(&table(100))));
    assert!(fails(&mut dry_run(directory.path(), &serve("404 Not Found").0, &sha256(&table(100)))).contains("404"));
    assert!(!directory.path().join("cache").exists());
}

#[test]
fn the_proxy_is_that_of_the_scheme_and_is_never_bypassed() {
    let ((url, direct_requests), (proxy, proxy_requests)) = (serve("200 OK"), serve("200 OK"));
    let (proxy, hash) = (proxy.trim_end_matches("/set/data.csv"), sha256(&table(100)));
    let fetch = |variables: &[(&str, &str)]| {
        let directory = tempfile::tempdir().unwrap();
        let mut command = dry_run(directory.path(), &url, &hash);
        command.env_clear().env("SPARSEGP_CACHE", directory.path()).envs(variables.iter().copied());
        let is_success = command.output().unwrap().status.success();
        (is_success, direct_requests.swap(0, Ordering::SeqCst), proxy_requests.swap(0, Ordering::SeqCst))
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = listener.local_addr().unwrap();
    // A broken proxy, which closes every connection.
    std::thread::spawn(move || listener.incoming().for_each(drop));
    assert_eq!(fetch(&[("HTTPS_PROXY", &format!("http://{closed}")), ("http_proxy", proxy)]), (true, 0, 1));
    assert_eq!(fetch(&[("HTTPS_PROXY", proxy)]), (true, 1, 0));
    assert_eq!(fetch(&[("http_proxy", proxy), ("no_proxy", "127.0.0.1")]), (true, 1, 0));
    assert_eq!(fetch(&[("ALL_PROXY", &format!("socks5://{closed}"))]), (false, 0, 0));
    assert_eq!(fetch(&[("http_proxy", "not a proxy")]), (false, 0, 0));
}

#[test]
fn a_redirect_is_followed() {
    let (directory, (target, requests)) = (tempfile::tempdir().unwrap(), serve("200 OK"));
    let url = serve(&format!("302 Found\r\nLocation: {target}")).0;
    succeeds(&mut dry_run(directory.path(), &url, &sha256(&table(100))));
    assert_eq!(requests.load(Ordering::SeqCst), 1);
}
