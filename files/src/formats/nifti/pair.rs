//! A header in `.hdr` and its data in `.img`, either of which may be gzipped.

use std::path::{Path, PathBuf};

use crate::kind::has_extension;

/// The header of the pair, if the path names the data of one.
pub fn header_of(path: &Path) -> Option<PathBuf> {
    let data = has_extension(path, "img") || has_extension(path, "img.gz");
    data.then(|| sibling(path, "hdr")).filter(|header| header.exists())
}

/// The file beside `path` with this extension in the same case, gzipped if `path` is or only that exists.
pub fn sibling(path: &Path, extension: &str) -> PathBuf {
    let zipped = has_extension(path, "gz");
    let plain = if zipped { path.with_extension("") } else { path.into() };
    let upper = plain.extension().is_some_and(|old| old == old.to_ascii_uppercase());
    let named = |name: String| plain.with_extension(if upper { name.to_ascii_uppercase() } else { name });
    let (plain, gzip) = (named(extension.into()), named(format!("{extension}.gz")));
    if gzip.exists() && (zipped || !plain.exists()) { gzip } else { plain }
}
