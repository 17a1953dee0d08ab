//! A file being written, which replaces its target whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use crate::error::{Step, ensure};
use crate::{Cause, WriteOptions};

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
    /// Why it failed. Encoders wrap an error in words of their own, or lose it.
    failure: Option<Cause>,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.failure.is_none() && self.progress.is_some_and(|report| report(self.written).is_break()) {
            self.failure = Some(Cause::Cancelled);
        }
        if self.failure.is_none() {
            let part = &bytes[..bytes.len().min(1 << 24)];
            self.failure = self.file.write_all(part).err().map(Cause::Io);
            self.written += part.len() as u64;
            if self.failure.is_none() {
                return Ok(part.len());
            }
        }
        Err(io::Error::other("the file has failed"))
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

/// A file that is whole and on the disk, beside its target. Dropping it removes it.
pub struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

impl Staged {
    /// Puts it in its target's place.
    pub fn commit(self) -> Step<()> {
        self.file.persist(self.target).map(drop).map_err(|failed| Cause::Io(failed.error))
    }
}

impl WriteOptions<'_> {
    /// Has `write` fill a new file that is to replace `path`.
    pub(crate) fn stage(&self, path: &Path, write: impl FnOnce(&mut Output<'_>) -> Step<()>) -> Step<Staged> {
        let staged = self.empty_stage(path)?;
        let watched =
            Watched { file: staged.file.as_file(), written: 0, progress: self.progress, failure: None };
        let mut out = BufWriter::with_capacity(1 << 16, watched);
        let written = write(&mut out).and_then(|()| Ok(out.flush()?));
        out.into_parts().0.failure.map_or(written, Err)?;
        staged.file.as_file().sync_all()?;
        // A request to stop may have come while the disk caught up.
        let length = staged.file.as_file().metadata()?.len();
        if self.progress.is_some_and(|report| report(length).is_break()) {
            Err(Cause::Cancelled)
        } else {
            Ok(staged)
        }
    }

    /// Fails if `path` could not be written.
    pub(crate) fn check_path(&self, path: &Path) -> Step<()> {
        self.empty_stage(path).map(drop)
    }

    fn empty_stage(&self, path: &Path) -> Step<Staged> {
        // A link keeps pointing at the file that it named.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        // This comes first because it refuses a pipe, which a comparison would wait to open.
        let file = staging_file(&target)?;
        for source in self.sources {
            let same = same_file::is_same_file(source, &target).unwrap_or(false);
            ensure!(!same, "that would replace {source:?}, which it is made from; name another file");
        }
        Ok(Staged { file, target })
    }
}

/// A new file beside `path`, with the permissions that writing to `path` would leave.
fn staging_file(path: &Path) -> Step<NamedTempFile> {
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
