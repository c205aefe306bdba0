//! Fetches a data file once, into the user's cache.

use std::path::{Path, PathBuf};

use crate::error::{Context, Result, ensure, format_error};
use crate::progress::Progress;
use crate::{digest, files};

/// The cached copy of `url`, fetched first unless a copy with this hash is there.
pub fn cached(url: &str, sha256: &str, progress: &dyn Progress) -> Result<PathBuf> {
    let sha256 = sha256.to_ascii_lowercase();
    let root = std::env::var_os("SPARSEGP_CACHE").filter(|root| !root.is_empty()).map(PathBuf::from);
    let root = root.or_else(|| Some(dirs::cache_dir()?.join("sparsegp")));
    let directory =
        root.ok_or_else(|| format_error!(Download, "found no cache directory; set SPARSEGP_CACHE"))?.join(&sha256);
    let path = directory.join(get_cache_name(url));
    if std::fs::read(&path).is_ok_and(|bytes| digest::of_bytes(&bytes) == sha256) {
        return Ok(path);
    }
    let bytes = download(url, &directory, progress).with_context(|| {
        format!("cannot fetch {url} (a copy can go at `path`, beside the config or in $SPARSEGP_DATA)")
    })?;
    let found = digest::of_bytes(&bytes);
    ensure!(
        found == sha256,
        Download,
        "{url} has the SHA-256 {found}, but the config expects {sha256}; the file was not kept"
    );
    files::create_directory(&directory)?;
    files::write(&path, bytes)?;
    Ok(path)
}

/// Keeps the last segment of the URL's path, whose extension tells the file's format.
fn get_cache_name(url: &str) -> String {
    let without_query = url.split(['?', '#']).next().unwrap_or_default();
    let host_and_path = without_query.split_once("://").map_or(without_query, |(_, rest)| rest);
    let name = host_and_path.rsplit_once('/').map_or("", |(_, name)| name).trim_start_matches('.');
    format!("data-{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-"))
}

#[cfg(feature = "fetch")]
fn download(url: &str, directory: &Path, progress: &dyn Progress) -> Result<Vec<u8>> {
    let address = url.parse().map_err(|error| format_error!(Config, "`url` is not an address: {error}"))?;
    progress.note(&format!("Fetching {url} into {}", directory.display()));
    super::http::download(address, std::time::Duration::from_secs(30), &super::http::find_proxy)
}

#[cfg(not(feature = "fetch"))]
fn download(_url: &str, _directory: &Path, _progress: &dyn Progress) -> Result<Vec<u8>> {
    Err(format_error!(Download, "sparsegp-experiments was built without the `fetch` feature"))
}

#[cfg(test)]
mod tests {
    use super::get_cache_name;

    #[test]
    fn the_cache_name_is_the_last_path_segment() {
        let cases = [
            ("https://example.org/a/b c.csv.gz?from=x/y#z", "data-b-c.csv.gz"),
            ("https://example.org/..", "data-"),
            ("https://example.org", "data-"),
        ];
        for (url, expected) in cases {
            assert_eq!(get_cache_name(url), expected);
        }
    }

    #[cfg(not(feature = "fetch"))]
    #[test]
    fn a_download_names_the_missing_feature() {
        let error = super::cached("http://127.0.0.1/data.csv", &"0".repeat(64), &()).unwrap_err();
        std::assert_matches!(error.kind(), crate::error::ErrorKind::Download(_));
        assert!(error.to_string().contains("without the `fetch` feature"), "{error}");
    }
}
