//! Any device behind one type, so that the cases compile once rather than once for each backend.

use std::any::Any;
use std::fmt::{self, Debug};
use std::sync::Arc;

use texelle_core::backend::{Call, Contents, HostMemory, Op};
use texelle_core::*;

/// The device under test. It forwards every method that a backend writes.
#[derive(Clone)]
pub struct Subject(pub Arc<dyn Backend>);

pub type Erased = Arc<dyn Resource>;
pub type LevelOf = Arc<dyn Fn(u32) -> Result<Erased> + Send + Sync>;

/// [`Device`] without its associated types. Each method has the contract of its namesake there.
pub trait Backend: Send + Sync {
    fn info(&self) -> &Arc<DeviceInfo>;
    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support;
    fn free_memory(&self) -> Result<Option<u64>>;
    unsafe fn texture(&self, info: Info, contents: Contents) -> Result<Erased>;
    unsafe fn mip_chain(&self, info: Info, contents: Contents) -> Result<(Erased, LevelOf)>;
    unsafe fn volume(&self, info: Info, contents: Contents) -> Result<Erased>;
    fn sampler(&self, desc: SamplerDesc) -> Result<SamplerDesc>;
    unsafe fn run(&self, op: Op<'_>) -> Result<()>;
    unsafe fn start(&self, op: Op<'_>) -> Result<Event>;
    unsafe fn prepare(&self, op: Op<'_>) -> Result<()>;
    unsafe fn launch(&self, call: &Call<'_>) -> Result<()>;
    unsafe fn compile_unchecked(&self, call: &Call<'_>) -> Result<()>;
    unsafe fn source_unchecked(&self, call: &Call<'_>) -> Result<String>;
    fn fork(&self) -> Result<Subject>;
    fn record(&self) -> Result<Event>;
    fn wait_for(&self, event: &Event) -> Result<()>;
    fn finish(&self) -> Result<()>;
    fn pinned_memory(&self, bytes: usize) -> Result<Box<dyn HostMemory>>;
}

/// Methods that hand their arguments to a method of the tuple's field.
macro_rules! forward {
    ($($(unsafe $($_:literal)?)? fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $to:ident;)*) => {$(
        $(unsafe $($_)?)? fn $name(&self, $($argument: $type),*) -> $result {
            // SAFETY: the two methods have one contract.
            $(unsafe $($_)?)? { self.0.$to($($argument),*) }
        }
    )*};
}
pub(crate) use forward;

struct Concrete<D>(D);

impl<D: Device> Backend for Concrete<D> {
    forward! {
        fn info() -> &Arc<DeviceInfo> = info;
        fn support(shape: Shape, format: Format, usage: Usage) -> Support = support;
        fn free_memory() -> Result<Option<u64>> = free_memory;
        unsafe fn run(op: Op<'_>) -> Result<()> = run_unchecked;
        unsafe fn start(op: Op<'_>) -> Result<Event> = start_unchecked;
        unsafe fn prepare(op: Op<'_>) -> Result<()> = prepare_unchecked;
        unsafe fn launch(call: &Call<'_>) -> Result<()> = launch_unchecked;
        unsafe fn compile_unchecked(call: &Call<'_>) -> Result<()> = compile_unchecked;
        unsafe fn source_unchecked(call: &Call<'_>) -> Result<String> = source_unchecked;
        fn record() -> Result<Event> = record;
        fn wait_for(event: &Event) -> Result<()> = wait_for;
        fn finish() -> Result<()> = finish;
        fn pinned_memory(bytes: usize) -> Result<Box<dyn HostMemory>> = pinned_memory;
    }

    unsafe fn texture(&self, info: Info, contents: Contents) -> Result<Erased> {
        // SAFETY: the two methods have one contract.
        Ok(Arc::new(unsafe { self.0.texture_unchecked(info, contents)? }))
    }

    unsafe fn mip_chain(&self, info: Info, contents: Contents) -> Result<(Erased, LevelOf)> {
        // SAFETY: the two methods have one contract.
        let chain = unsafe { self.0.mip_chain_unchecked(info, contents)? };
        Ok((Arc::new(chain.clone()), Arc::new(move |level| Ok(Arc::new(chain.level(level)?)))))
    }

    unsafe fn volume(&self, info: Info, contents: Contents) -> Result<Erased> {
        // SAFETY: the two methods have one contract.
        Ok(Arc::new(unsafe { self.0.volume_unchecked(info, contents)? }))
    }

    fn sampler(&self, desc: SamplerDesc) -> Result<SamplerDesc> {
        Ok(*self.0.sampler_unchecked(desc)?.desc())
    }

    fn fork(&self) -> Result<Subject> {
        self.0.fork().map(Subject::new)
    }
}

impl Subject {
    pub fn new(device: impl Device) -> Self {
        Self(Arc::new(Concrete(device)))
    }
}

impl Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info().id)
    }
}

impl Device for Subject {
    type Texture = SubjectTexture;
    type Sampler = SamplerDesc;
    type MipChain = SubjectChain;
    type Volume = SubjectVolume;

    forward! {
        fn info() -> &Arc<DeviceInfo> = info;
        fn support_unchecked(shape: Shape, format: Format, usage: Usage) -> Support = support;
        fn free_memory() -> Result<Option<u64>> = free_memory;
        unsafe fn run_unchecked(op: Op<'_>) -> Result<()> = run;
        unsafe fn start_unchecked(op: Op<'_>) -> Result<Event> = start;
        unsafe fn prepare_unchecked(op: Op<'_>) -> Result<()> = prepare;
        unsafe fn launch_unchecked(call: &Call<'_>) -> Result<()> = launch;
        unsafe fn compile_unchecked(call: &Call<'_>) -> Result<()> = compile_unchecked;
        unsafe fn source_unchecked(call: &Call<'_>) -> Result<String> = source_unchecked;
        fn fork() -> Result<Self> = fork;
        fn record() -> Result<Event> = record;
        fn wait_for(event: &Event) -> Result<()> = wait_for;
        fn finish() -> Result<()> = finish;
        fn pinned_memory(bytes: usize) -> Result<Box<dyn HostMemory>> = pinned_memory;
    }

    unsafe fn texture_unchecked(&self, info: Info, contents: Contents) -> Result<SubjectTexture> {
        // SAFETY: the two methods have one contract.
        Ok(SubjectTexture(unsafe { self.0.texture(info, contents)? }, self.clone()))
    }

    unsafe fn mip_chain_unchecked(&self, info: Info, contents: Contents) -> Result<SubjectChain> {
        // SAFETY: the two methods have one contract.
        let (chain, level_of) = unsafe { self.0.mip_chain(info, contents)? };
        Ok(SubjectChain(chain, self.clone(), level_of))
    }

    unsafe fn volume_unchecked(&self, info: Info, contents: Contents) -> Result<SubjectVolume> {
        // SAFETY: the two methods have one contract.
        Ok(SubjectVolume(unsafe { self.0.volume(info, contents)? }, self.clone()))
    }

    fn sampler_unchecked(&self, desc: SamplerDesc) -> Result<SamplerDesc> {
        self.0.sampler(desc)
    }
}

#[derive(Clone)]
pub struct SubjectTexture(pub Erased, pub Subject);

#[derive(Clone)]
pub struct SubjectChain(Erased, Subject, LevelOf);

pub struct SubjectVolume(Erased, Subject);

macro_rules! resources {
    ($($name:ident),*) => {$(
        // SAFETY: `info` and `raw` are those of one resource of the backend.
        unsafe impl Resource for $name {
            forward! {
                fn info() -> &Info = info;
                fn raw() -> &dyn Any = raw;
            }

            unsafe fn run_unchecked(&self, op: Op<'_>) -> Result<()> {
                // SAFETY: the two methods have one contract.
                unsafe { self.1.run_unchecked(op) }
            }
        }

        impl Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

resources!(SubjectTexture, SubjectChain, SubjectVolume);

impl Texture for SubjectTexture {}

impl PitchedVolume for SubjectVolume {}

impl MipChain for SubjectChain {
    type Texture = SubjectTexture;

    fn level(&self, level: u32) -> Result<SubjectTexture> {
        Ok(SubjectTexture(self.2(level)?, self.1.clone()))
    }
}
