//! A good backend whose operations pass through a fault on their way.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use texelle_core::backend::{Call, Contents, HostMemory, Lod, Op};
use texelle_core::*;

use crate::failure::Check;
use crate::fixtures::Grid;
use crate::subject::{Backend, Erased, LevelOf, Subject, SubjectTexture, forward};

/// Runs an operation wrongly.
pub type Fault = fn(&Rig, Op<'_>) -> Check;

/// The CPU backend with a fault in it.
pub fn plant(fault: Fault) -> Subject {
    Subject(Arc::new(Rig(Subject::new(texelle_cpu::CpuDevice::new()).0, fault, Arc::default())))
}

#[derive(Clone)]
pub struct Rig(Arc<dyn Backend>, Fault, Arc<Mutex<HashMap<u64, Weak<dyn Resource>>>>);

impl Backend for Rig {
    forward! {
        fn info() -> &Arc<DeviceInfo> = info;
        fn support(shape: Shape, format: Format, usage: Usage) -> Support = support;
        fn free_memory() -> Result<Option<u64>> = free_memory;
        unsafe fn texture(info: Info, contents: Contents) -> Result<Erased> = texture;
        unsafe fn mip_chain(info: Info, contents: Contents) -> Result<(Erased, LevelOf)> = mip_chain;
        fn sampler(desc: SamplerDesc) -> Result<SamplerDesc> = sampler;
        unsafe fn prepare(op: Op<'_>) -> Result<()> = prepare;
        unsafe fn launch(call: &Call<'_>) -> Result<()> = launch;
        unsafe fn compile_unchecked(call: &Call<'_>) -> Result<()> = compile_unchecked;
        unsafe fn source_unchecked(call: &Call<'_>) -> Result<String> = source_unchecked;
        fn record() -> Result<Event> = record;
        fn wait_for(event: &Event) -> Result<()> = wait_for;
        fn finish() -> Result<()> = finish;
        fn pinned_memory(bytes: usize) -> Result<Box<dyn HostMemory>> = pinned_memory;
    }

    unsafe fn volume(&self, info: Info, contents: Contents) -> Result<Erased> {
        // SAFETY: the two methods have one contract.
        let volume = unsafe { self.0.volume(info, contents)? };
        self.2.lock().unwrap().insert(volume.info().allocation, Arc::downgrade(&volume));
        Ok(volume)
    }

    unsafe fn start(&self, op: Op<'_>) -> Result<Event> {
        // SAFETY: the CPU backend is done with the memory on return.
        unsafe { Backend::run(self, op.pinned())? };
        Backend::record(self)
    }

    unsafe fn run(&self, op: Op<'_>) -> Result<()> {
        self.1(self, op).map_err(|failure| Error::device_lost(failure.message))
    }

    fn fork(&self) -> Result<Subject> {
        Ok(Subject(Arc::new(self.clone())))
    }
}

impl Rig {
    /// The backend without the fault.
    pub fn good(&self) -> Subject {
        Subject(self.0.clone())
    }

    /// All of the volume that a view is of, as something to take windows on.
    pub fn parent(&self, view: &Source<'_>) -> Option<SubjectTexture> {
        Some(SubjectTexture(self.2.lock().unwrap().get(&view.info().allocation)?.upgrade()?, self.good()))
    }

    pub fn run(&self, op: Op<'_>) -> Check {
        // SAFETY: it was valid, and faults swap its parts only for valid ones of the same size.
        unsafe { self.0.run(op) }.map_err(Into::into)
    }

    pub fn with_sampler(&self, mut op: Op<'_>, change: impl Fn(&mut SamplerDesc)) -> Check {
        if let Op::Sample { sampler, .. } | Op::Warp { sampler, .. } = &mut op {
            change(sampler);
        }
        self.run(op)
    }

    /// Changes the record of each point.
    pub fn with_points(&self, op: Op<'_>, change: impl Fn(&mut [f32], Asked)) -> Check {
        let Op::Sample { from, sampler, points, lod, fetch, to } = op else { return self.run(op) };
        let asked = Asked { shape: from.window().shape, size: from.window().size, sampler, lod };
        let records = Grid::read(&self.good(), points)?;
        let mut floats: Vec<f32> = bytemuck::pod_collect_to_vec(&records.bytes);
        floats.chunks_mut(lod.record_length(asked.shape)).for_each(|record| change(record, asked));
        let changed = self.good().volume_from(Extent::new(records.size, 3), records.element, &floats)?;
        self.run(Op::Sample { from, sampler, points: (&changed).into(), lod, fetch, to })
    }

    /// Changes each `Rgba32Float` result of a sample.
    pub fn with_results(&self, op: Op<'_>, change: impl Fn(&mut [f32; 4], &Op<'_>)) -> Check {
        let Op::Sample { from, sampler, points, lod, fetch, mut to } = op else { return self.run(op) };
        self.run(Op::Sample { from, sampler, points, lod, fetch, to: to.reborrow() })?;
        if to.window().element == Format::Rgba32Float.into() {
            let mut results: Vec<[f32; 4]> =
                bytemuck::pod_collect_to_vec(&Grid::read(&self.good(), *to)?.bytes);
            let op = Op::Sample { from, sampler, points, lod, fetch, to: to.reborrow() };
            results.iter_mut().for_each(|result| change(result, &op));
            self.good().run(Operation::write(&results, to)?)?;
        }
        Ok(())
    }
}

/// What a point is sampled from, and how.
#[derive(Clone, Copy)]
pub struct Asked {
    pub shape: Shape,
    pub size: [u32; 3],
    pub sampler: SamplerDesc,
    pub lod: Lod,
}
