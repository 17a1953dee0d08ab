//! Compiled variants of kernels, found by what they were compiled for.

mod bindings;
mod disk_cache;
pub(crate) mod source;
pub(crate) mod state;
mod types;
pub(crate) mod variant;

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use texelle_core::Result;
use texelle_core::backend::KernelDesc;
use xxhash_rust::xxh3::xxh3_128;

use crate::compile::disk_cache::DiskCache;
use crate::compile::variant::Variant;
use crate::{Driver, Gpu};

type Variants<D> = FxHashMap<Box<[Variant]>, Arc<<D as Driver>::Program>>;
/// Locked while its program compiles, so that threads that want one variant compile it once.
type Slot<D> = Arc<Mutex<Option<Arc<<D as Driver>::Program>>>>;

/// A context's programs. They stay loaded as long as it does, because a captured graph may hold one.
pub(crate) struct Programs<D: Driver> {
    by_kernel: RwLock<FxHashMap<u64, Variants<D>>>,
    by_source: Mutex<FxHashMap<u128, Slot<D>>>,
}

impl<D: Driver> Default for Programs<D> {
    fn default() -> Self {
        Self { by_kernel: RwLock::default(), by_source: Mutex::default() }
    }
}

impl<D: Driver> Gpu<D> {
    pub(crate) fn program(&self, kernel: &KernelDesc, variants: &[Variant]) -> Result<Arc<D::Program>> {
        /// A program that builds a new `Kernel` for each launch must not grow this index without end.
        const KERNELS_INDEXED: usize = 1024;
        let programs = &self.context().programs;
        if let Some(program) = programs.by_kernel.read().get(&kernel.id).and_then(|known| known.get(variants))
        {
            return Ok(program.clone());
        }
        let source = source::source(self.capabilities(), kernel, variants);
        let key = xxh3_128(format!("{:?}\n{source}", self.capabilities().compiler).as_bytes());
        let slot = programs.by_source.lock().entry(key).or_default().clone();
        let mut slot = slot.lock();
        let program = match &*slot {
            Some(program) => program.clone(),
            None => slot.insert(Arc::new(self.build(kernel, &source, key)?)).clone(),
        };
        let mut by_kernel = programs.by_kernel.write();
        if by_kernel.len() >= KERNELS_INDEXED {
            by_kernel.clear();
        }
        by_kernel.entry(kernel.id).or_default().insert(variants.into(), program.clone());
        Ok(program)
    }

    fn build(&self, kernel: &KernelDesc, source: &str, key: u128) -> Result<D::Program> {
        let (cache, entry) = (DiskCache::from_environment(), source::entry_name(kernel));
        if let Some(binary) = cache.as_ref().and_then(|cache| cache.get(key)) {
            // SAFETY: the key covers the compiler, and the checksum shows that the binary is as it was put.
            match self.call(|driver| unsafe { driver.load(&entry, &binary) }) {
                Ok(program) => return Ok(program),
                Err(error) => log::debug!("cannot load the cached kernel {:?}: {error}", kernel.name),
            }
        }
        let start = std::time::Instant::now();
        let program = self.call(|driver| driver.compile(&kernel.name, &entry, source))?;
        log::debug!("{}: compiled kernel {:?} in {:.0?}", self.info().id, kernel.name, start.elapsed());
        if let Some(cache) = cache
            && let Some(binary) = self.driver().binary(&program)
        {
            cache.put(key, &binary);
        }
        Ok(program)
    }
}
