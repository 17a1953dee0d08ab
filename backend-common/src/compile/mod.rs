//! From a kernel's text to a program: what it is compiled for, its generated source, and the caches of the result.

mod bindings;
mod disk_cache;
pub(crate) mod macros;
pub(crate) mod parameters;
pub(crate) mod sampling;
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

use crate::{Driver, Gpu};
use disk_cache::DiskCache;
use parameters::Parameters;
use variant::Declaration;

/// All that a program's source depends on, besides the device.
pub(crate) struct Signature<'a> {
    kernel: &'a KernelDesc,
    declarations: &'a [Declaration<'a>],
    /// The shape of its groups, if the compiler is told. It must be of large ones, to leave registers for all threads.
    stated_group: Option<[u32; 3]>,
}

impl<'a> Signature<'a> {
    pub fn new(kernel: &'a KernelDesc, declarations: &'a [Declaration<'a>], group: [u32; 3]) -> Self {
        /// So many threads fit a processor of NVIDIA's or AMD's even with the most registers that each can have.
        const ALWAYS_FITS: u32 = 256;
        let stated_group = (group.iter().product::<u32>() > ALWAYS_FITS).then_some(group);
        Self { kernel, declarations, stated_group }
    }

    /// The same with the shape of a group of any size.
    pub fn stating(self, group: [u32; 3]) -> Self {
        Self { stated_group: Some(group), ..self }
    }
}

/// A program, and what a launch must know of it.
pub(crate) struct Compiled<D: Driver> {
    pub program: D::Program,
    /// The most threads in one of its groups.
    pub max_group: u32,
    /// Whether it takes its values in one block. See [`parameters`].
    pub overflow: bool,
}

/// A kernel's id, and its large group if it has one.
type KernelKey = (u64, Option<[u32; 3]>);
type Variants<'a, D> = FxHashMap<Box<[Declaration<'a>]>, Arc<Compiled<D>>>;
/// Locked while its program compiles, so that threads that want one variant compile it once.
type Slot<D> = Arc<Mutex<Option<Arc<Compiled<D>>>>>;

/// A context's programs. They stay loaded as long as it does, because a captured graph may hold one.
pub(crate) struct Programs<D: Driver> {
    /// Finds a known variant without generating its source.
    by_kernel: RwLock<FxHashMap<KernelKey, Variants<'static, D>>>,
    by_source: Mutex<FxHashMap<u128, Slot<D>>>,
}

impl<D: Driver> Default for Programs<D> {
    fn default() -> Self {
        Self { by_kernel: RwLock::default(), by_source: Mutex::default() }
    }
}

impl<D: Driver> Gpu<D> {
    /// Finds a program in memory, or else on disk, or else compiles it.
    pub(crate) fn program(&self, signature: &Signature<'_>) -> Result<Arc<Compiled<D>>> {
        /// A program that builds a new `Kernel` for each launch must not grow the index without end.
        const KERNELS_INDEXED: usize = 1024;
        let (programs, kernel) = (&self.context().programs, (signature.kernel.id, signature.stated_group));
        let find = |variants: &Variants<'_, D>| variants.get(signature.declarations).cloned();
        if let Some(compiled) = programs.by_kernel.read().get(&kernel).and_then(find) {
            return Ok(compiled);
        }
        let source = source::generate(self.capabilities(), signature);
        let key = xxh3_128(format!("{:?}\n{source}", self.capabilities().compiler).as_bytes());
        let slot = programs.by_source.lock().entry(key).or_default().clone();
        let mut slot = slot.lock();
        let compiled = match &*slot {
            Some(compiled) => compiled.clone(),
            None => {
                let program = self.build(signature.kernel, &source, key)?;
                let max_group = self.call(|driver| driver.max_group(&program))?.max(1);
                let overflow = Parameters::new(self.capabilities(), signature.declarations).overflow;
                slot.insert(Arc::new(Compiled { program, max_group, overflow })).clone()
            }
        };
        let mut by_kernel = programs.by_kernel.write();
        if by_kernel.len() >= KERNELS_INDEXED {
            by_kernel.clear();
        }
        let declarations = signature.declarations.iter().map(Declaration::to_static).collect();
        by_kernel.entry(kernel).or_default().insert(declarations, compiled.clone());
        Ok(compiled)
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
