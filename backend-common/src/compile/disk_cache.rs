//! Compiled kernels on disk. The cache is disposable: whatever goes wrong with it costs a compile.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use xxhash_rust::xxh3::xxh3_128_with_seed;

/// A folder of binaries, each named by its key and led by a checksum.
pub(crate) struct DiskCache {
    folder: PathBuf,
    max_bytes: u64,
}

impl DiskCache {
    const EXTENSION: &str = "texelle-kernel";

    /// In `TEXELLE_CACHE_DIR`, or else the user's cache folder. An empty variable turns the cache off.
    pub fn from_environment() -> Option<Self> {
        let folder = std::env::var_os("TEXELLE_CACHE_DIR")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("texelle")))?;
        (!folder.as_os_str().is_empty()).then_some(Self { folder, max_bytes: 256 << 20 })
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}.{}", Self::EXTENSION))
    }

    pub fn get(&self, key: u128) -> Option<Vec<u8>> {
        let file = fs::read(self.path(key)).ok()?;
        let (sum, binary) = file.split_first_chunk()?;
        (*sum == checksum(key, binary)).then(|| binary.to_vec())
    }

    pub fn put(&self, key: u128, binary: &[u8]) {
        if let Err(error) = self.write(key, binary).and_then(|()| self.trim()) {
            log::debug!("cannot cache a kernel in {}: {error}", self.folder.display());
        }
    }

    fn write(&self, key: u128, binary: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        fs::create_dir_all(&self.folder)?;
        // Renaming is atomic, so a concurrent reader sees a whole file or none.
        let unique =
            format!("{}-{}.{}", std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed), Self::EXTENSION);
        let draft = self.path(key).with_extension(unique);
        fs::write(&draft, [&checksum(key, binary), binary].concat())?;
        fs::rename(draft, self.path(key))
    }

    /// Removes the oldest of its own files until the rest fit.
    fn trim(&self) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let path = Some(entry.ok()?.path())
                .filter(|path| path.extension().is_some_and(|e| e == Self::EXTENSION))?;
            let metadata = path.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), path))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.filter_map(describe).collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            kept += bytes;
            if kept > self.max_bytes {
                // Another process may have been quicker.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

fn checksum(key: u128, binary: &[u8]) -> [u8; 16] {
    xxh3_128_with_seed(binary, key as u64).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(folder: &tempfile::TempDir, max_bytes: u64) -> DiskCache {
        DiskCache { folder: folder.path().join("cache"), max_bytes }
    }

    #[test]
    fn damage_is_a_miss_and_can_be_mended() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, 1000);
        cache.put(1, b"binary");
        let whole = fs::read(cache.path(1)).unwrap();
        for damaged in [&whole[..3], &whole[..whole.len() - 1], &[&whole[..16], b"binarY"].concat()] {
            fs::write(cache.path(1), damaged).unwrap();
            assert_eq!(cache.get(1), None);
        }
        fs::write(cache.path(2), &whole).unwrap();
        assert_eq!(cache.get(2), None, "a file under another key");
        cache.put(1, b"binary");
        assert_eq!(cache.get(1).unwrap(), b"binary");
    }

    #[test]
    fn it_stays_within_its_bound_and_leaves_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, 500);
        cache.put(0, &[0; 84]);
        fs::write(cache.folder.join("notes.txt"), [0; 900]).unwrap();
        (1..20).for_each(|key| cache.put(key, &[0; 84]));
        assert_eq!((0..20).filter_map(|key| cache.get(key)).count(), 5);
        assert!(cache.folder.join("notes.txt").exists());
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, 500);
        fs::write(&cache.folder, "a file in the folder's place").unwrap();
        cache.put(1, b"binary");
        assert_eq!(cache.get(1), None);
    }

    #[test]
    fn concurrent_writers_never_show_a_part() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, 1 << 30);
        cache.put(1, &[0; 10_000]);
        std::thread::scope(|scope| {
            for writer in 0..4 {
                let cache = &cache;
                scope.spawn(move || {
                    for _ in 0..50 {
                        cache.put(1, &[writer; 10_000]);
                        assert_eq!(cache.get(1).unwrap().len(), 10_000);
                    }
                });
            }
        });
    }
}
