//! Texelle's resources in kernels that Texelle did not generate.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;

use texelle_core::backend::Window;
use texelle_core::{
    Address, Device, Error, Filter, Format, Info, Outside, Precision, Result, SamplerDesc, Source, Storage,
    Ties,
};

use crate::storage::spans_whole_layers;
use crate::{Driver, Gpu, Handle, Memory, Place};

const OPERATION: &str = "give a raw handle";

impl<D: Driver> Handle<D> {
    /// Returns the image of a source and its format. It is an error if a kernel would find something else there than
    /// the source: emulated storage, or more than a region.
    pub fn raw_image<'a>(source: &Source<'a>) -> Result<(&'a D::Image, Format)> {
        let (handle, info, window) = (Self::of(source)?, source.info(), source.window());
        handle.check_mapped()?;
        handle.storage.exposed.store(true, SeqCst);
        let refuse = |reason| Err(Error::unsupported(format_args!("{OPERATION} of a {info}"), reason));
        let whole = spans_whole_layers(source)
            && window.shape == info.shape
            && window.size[2] == source.level_grid()[2];
        match handle.memory() {
            _ if info.storage != Storage::Opaque => refuse("a volume is no image"),
            _ if !whole || source.frame().is_some() => refuse("a region, tile or spline has none of its own"),
            _ if info.tight => refuse("a tight texture has none"),
            Memory::Buffer(_) => refuse("it is emulated in a buffer"),
            Memory::Image(_, desc) if info.element != desc.format.into() => {
                refuse(&format!("it is emulated as {}", desc.format))
            }
            Memory::Image(_, desc) if info.shape != desc.shape => {
                refuse(&format!("it is emulated as a {}", desc.shape))
            }
            Memory::Image(image, desc) => Ok((image, desc.format)),
        }
    }

    /// Returns the buffer of a volume's view, and the offset of the view's first element. It fails for a texture.
    pub fn raw_buffer<'a>(source: &Source<'a>) -> Result<(&'a D::Buffer, u64)> {
        let handle = Self::of(source)?;
        handle.check_mapped()?;
        handle.storage.exposed.store(true, SeqCst);
        match handle.part(source).place {
            Place::Buffer { buffer, offset, .. } if source.info().storage != Storage::Opaque => {
                Ok((buffer, offset))
            }
            _ => {
                Err(Error::unsupported(format_args!("{OPERATION} of a {}", source.info()), "it is no volume"))
            }
        }
    }
}

/// Fails unless a sampler is valid and texture units can do all that it asks, on a source with so many axes.
pub fn check_raw_sampler(device: &impl Device, sampler: &SamplerDesc, axes: usize) -> Result<()> {
    device.sampler(sampler)?;
    let wraps =
        sampler.address[..axes].iter().any(|mode| matches!(mode, Address::Repeat | Address::MirrorRepeat));
    let emulated = if sampler.precision != Precision::Hardware {
        "exact precision"
    } else if !matches!(sampler.mag_filter, Filter::Nearest | Filter::Linear) {
        "any filter but nearest and linear, such as cubic filtering,"
    } else if sampler.address[..axes].contains(&Address::MirrorAtCentre) {
        "mirroring at the outer centres"
    } else if sampler.outside[..axes].iter().any(|&rule| rule != Outside::Extend) {
        "a rule for positions outside"
    } else if sampler.mag_filter == Filter::Nearest && sampler.ties != Ties::Up {
        "breaking ties to even"
    } else if sampler.mag_filter == Filter::Linear && sampler.straight_alpha {
        "straight alpha"
    } else if sampler.min_filter != sampler.mag_filter {
        "a minification filter other than the magnification filter"
    } else if sampler.anisotropy > 1 {
        "anisotropy"
    } else if wraps && !sampler.normalized {
        "repeating or mirroring with texel coordinates"
    } else {
        return Ok(());
    };
    Err(Error::unsupported(format_args!("{OPERATION} of a sampler"), format_args!("{emulated} is emulated")))
}

/// Keeps the storage of a source alive, beyond the source's own borrow.
pub struct Share<D: Driver> {
    handle: Handle<D>,
    info: Info,
    window: Window,
}

impl<D: Driver> Clone for Share<D> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), info: self.info.clone(), window: self.window }
    }
}

impl<D: Driver> Share<D> {
    /// Takes a share in a source. It fails if the source is from another context.
    pub fn new(gpu: &Gpu<D>, source: &Source<'_>) -> Result<Self> {
        source.check_device(OPERATION, gpu.info())?;
        Ok(Self {
            handle: Handle::of(source)?.clone(),
            info: source.info().clone(),
            window: *source.window(),
        })
    }

    /// Blocks until no queued work uses the storage.
    pub fn drain(&self) {
        self.handle.storage.uses.drain();
    }

    /// Whether they have a level of a texture, or an element of a volume, in common. The borrow checker does
    /// not keep views apart here, because a share outlives its borrow.
    fn conflicts(&self, other: &Self) -> bool {
        let (a, b) = (&self.window, &other.window);
        let meet = |[a, a_length]: [u32; 2], [b, b_length]: [u32; 2]| a < b + b_length && b < a + a_length;
        self.info.allocation == other.info.allocation
            && match self.info.storage {
                Storage::Opaque => meet([a.first_level, a.levels], [b.first_level, b.levels]),
                _ => (0..3).all(|axis| meet([a.origin[axis], a.size[axis]], [b.origin[axis], b.size[axis]])),
            }
    }
}

/// The storage that one launch reads and writes.
pub struct Arguments<D: Driver> {
    gpu: Gpu<D>,
    reads: Vec<Share<D>>,
    writes: Vec<Share<D>>,
}

impl<D: Driver> Arguments<D> {
    /// Starts the lists of a launch on this device's queue, both empty.
    pub fn new(gpu: &Gpu<D>) -> Self {
        Self { gpu: gpu.clone(), reads: Vec::new(), writes: Vec::new() }
    }

    /// Notes that the launch reads what an object holds.
    pub fn read_shared(&mut self, share: &Share<D>) -> Result<()> {
        if !std::sync::Arc::ptr_eq(&share.info.device, self.gpu.info()) {
            return Err(Error::invalid(OPERATION, "resource", &share.info, "is from another context"));
        }
        self.reads.push(share.clone());
        Ok(())
    }

    /// Notes that the launch reads a source. It fails if that is from another context.
    pub fn read(&mut self, source: &Source<'_>) -> Result<()> {
        self.reads.push(Share::new(&self.gpu, source)?);
        Ok(())
    }

    /// Notes that the launch writes a target. It fails if that is read-only, or from another context.
    pub fn write(&mut self, target: &Source<'_>) -> Result<()> {
        let info = target.info();
        if !info.writable || info.element.block() > 1 {
            return Err(Error::invalid(OPERATION, "target", info, "is read-only"));
        }
        self.writes.push(Share::new(&self.gpu, target)?);
        Ok(())
    }

    /// Runs `launch` as [`Gpu::submit`] does. It fails if something is both read and written.
    pub fn submit<R>(&self, launch: impl FnOnce(&D::Queue) -> R) -> Result<R> {
        if let Some(both) =
            self.writes.iter().find(|write| self.reads.iter().any(|read| read.conflicts(write)))
        {
            return Err(Error::invalid(
                "launch a kernel",
                "resource",
                &both.info,
                "is both read and written",
            ));
        }
        let [reads, writes] = [&self.reads, &self.writes]
            .map(|shares| shares.iter().map(|share| &share.handle).collect::<Vec<_>>());
        // A panic may come after a launch, which must still be counted as queued.
        let outcome = self
            .gpu
            .submit(&reads, &writes, |_, queue| Ok(catch_unwind(AssertUnwindSafe(|| launch(queue)))))?;
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
