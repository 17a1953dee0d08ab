//! A good backend whose operations pass through a fault on their way.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use texelle_core::backend::{Allocation, Backend, Contents, Lod, Op, Operand, Wrap};
use texelle_core::*;

use crate::failure::Check;
use crate::fixtures::Grid;
use crate::subject::{Queue, Subject, SubjectTexture};

/// Runs an operation wrongly.
pub type Fault = fn(&Rig, Op<'_>) -> Check;

/// The CPU backend with a fault in it.
pub fn plant(fault: Fault) -> Subject {
    Subject::new(Rig::new(fault))
}

/// The same, on a device that says it has no doubles.
pub fn plant_without_doubles(fault: Fault) -> Subject {
    let mut rig = Rig::new(fault);
    Arc::make_mut(&mut rig.info).doubles = false;
    Subject::new(rig)
}

#[derive(Clone)]
pub struct Rig {
    good: Subject,
    info: Arc<DeviceInfo>,
    fault: Fault,
    allocations: Arc<Mutex<HashMap<u64, WeakAllocation>>>,
}

type WeakAllocation = Weak<dyn Any + Send + Sync>;

impl Queue for Rig {
    fn as_backend(&self) -> &dyn Backend {
        self
    }

    fn another(&self) -> Result<Arc<dyn Queue>> {
        Ok(Arc::new(self.clone()))
    }
}

// SAFETY: the CPU backend holds the memory and does the work.
unsafe impl Backend for Rig {
    fn info(&self) -> &Arc<DeviceInfo> {
        &self.info
    }

    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        self.good.support(shape, format, usage)
    }

    unsafe fn allocate(&self, info: &Info, contents: Contents) -> Result<Allocation> {
        // SAFETY: the two methods have one contract.
        let allocation = unsafe { self.good.backend().allocate(info, contents)? };
        self.allocations.lock().unwrap().insert(info.allocation, Arc::downgrade(&allocation));
        Ok(allocation)
    }

    unsafe fn run(&self, op: Op<'_>) -> Result<()> {
        (self.fault)(self, op).map_err(|failure| Error::device_lost(failure.message))
    }

    unsafe fn start(&self, op: Op<'_>) -> Result<Event> {
        // SAFETY: the CPU backend is done with the memory on return.
        unsafe { Backend::run(self, op.pinned())? };
        self.record()
    }
}

impl Rig {
    fn new(fault: Fault) -> Self {
        let good = Subject::new(texelle_cpu::CpuDevice::new());
        Self { info: good.info().clone(), good, fault, allocations: Arc::default() }
    }

    /// The backend without the fault.
    pub fn good(&self) -> Subject {
        self.good.clone()
    }

    /// All of the volume that a view is of, as something to take windows on.
    pub fn parent(&self, view: &Source<'_>) -> Option<SubjectTexture> {
        let info = Some(view.info()).filter(|info| info.storage != Storage::Opaque)?;
        let allocation = self.allocations.lock().unwrap().get(&info.allocation)?.upgrade()?;
        // SAFETY: `info` is true of the allocation, and faults use the alias only as a source or a target.
        Some(unsafe { Wrap::wrap(&self.good, (info.clone(), allocation)) })
    }

    pub fn run(&self, op: Op<'_>) -> Check {
        // SAFETY: it was valid, and faults swap its parts only for valid ones of the same size.
        unsafe { self.good.backend().run(op) }.map_err(Into::into)
    }

    pub fn with_sampler(&self, mut op: Op<'_>, change: impl Fn(&mut SamplerDesc)) -> Check {
        if let Op::Sample { sampler, .. } | Op::Warp { sampler, .. } = &mut op {
            change(sampler);
        }
        self.run(op)
    }

    /// Changes the record of each point.
    pub fn with_points(&self, op: Op<'_>, change: impl Fn(&mut [f32], Asked)) -> Check {
        let Op::Sample { from, sampler, points: Operand::Texels(points), coordinates, lod, fetch, to } = op
        else {
            return self.run(op);
        };
        let asked = Asked { shape: from.shape(), size: from.size(), sampler, lod };
        let records = Grid::read(&self.good(), points)?;
        let mut floats: Vec<f32> = bytemuck::pod_collect_to_vec(&records.bytes);
        floats.chunks_mut(lod.record_length(asked.shape)).for_each(|record| change(record, asked));
        let changed = self.good().volume_from(Extent::new(records.size, 3), records.element, &floats)?;
        self.run(Op::Sample {
            from,
            sampler,
            points: Operand::Texels((&changed).into()),
            coordinates,
            lod,
            fetch,
            to,
        })
    }

    /// Changes each `Rgba32Float` result of a sample.
    pub fn with_results(&self, op: Op<'_>, change: impl Fn(&mut [f32; 4], &Op<'_>)) -> Check {
        let Op::Sample { from, sampler, points, coordinates, lod, fetch, to: to @ Operand::Texels(texels) } =
            op
        else {
            return self.run(op);
        };
        self.run(Op::Sample { from, sampler, points, coordinates, lod, fetch, to })?;
        if texels.window().element == Format::Rgba32Float.into() {
            let mut results: Vec<[f32; 4]> =
                bytemuck::pod_collect_to_vec(&Grid::read(&self.good(), texels)?.bytes);
            let op = Op::Sample { from, sampler, points, coordinates, lod, fetch, to };
            results.iter_mut().for_each(|result| change(result, &op));
            // SAFETY: it is the output.
            let to = unsafe { Target::of_output(texels) };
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
