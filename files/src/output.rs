//! A file being written, which replaces its target whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::Cause;
use crate::error::{Step, ensure};

pub type Progress<'a> = &'a dyn Fn(u64) -> ControlFlow<()>;

pub fn gzip_if(gzip: bool, out: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> Step<()>) -> Step<()> {
    if !gzip {
        return write(out);
    }
    let mut encoder = GzEncoder::new(out, Compression::new(3));
    write(&mut encoder)?;
    Ok(encoder.try_finish()?)
}

/// A file being written.
pub type Output<'a> = BufWriter<Watched<'a>>;

/// A file that reports its growth, and fails once it is told to stop.
pub struct Watched<'a> {
    file: &'a File,
    written: u64,
    progress: Option<Progress<'a>>,
    cancelled: bool,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.cancelled =
            self.cancelled || self.progress.is_some_and(|report| report(self.written).is_break());
        if self.cancelled {
            return Err(io::Error::other(Cause::Cancelled));
        }
        let count = self.file.write(&bytes[..bytes.len().min(1 << 24)])?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Watched<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// Writes a file beside `path`, and renames it to that once it is whole and on the disk.
pub fn replace(
    path: &Path,
    progress: Option<Progress<'_>>,
    write: impl FnOnce(&mut Output<'_>) -> Step<()>,
) -> Step<()> {
    // A link keeps pointing at the file that it named.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let staged = staging_file(path)?;
    let watched = Watched { file: staged.as_file(), written: 0, progress, cancelled: false };
    let mut out = BufWriter::with_capacity(1 << 16, watched);
    let written = write(&mut out).and_then(|()| Ok(out.flush()?));
    if out.into_parts().0.cancelled {
        return Err(Cause::Cancelled);
    }
    written?;
    staged.as_file().sync_all()?;
    staged.persist(path).map_err(|failed| Cause::Io(failed.error))?;
    Ok(())
}

/// A new file beside `path`, with the permissions that writing to `path` would leave.
pub fn staging_file(path: &Path) -> Step<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "the folder {folder:?} does not exist");
    let create = |name: &Path| File::create_new(name);
    let staged = tempfile::Builder::new().prefix(".texelle-").make_in(folder, create).map_err(Cause::Io)?;
    if let Ok(old) = path.metadata() {
        ensure!(old.is_file(), "it is not a regular file");
        ensure!(!old.permissions().readonly(), "it is read-only");
        staged.as_file().set_permissions(old.permissions())?;
    }
    Ok(staged)
}
