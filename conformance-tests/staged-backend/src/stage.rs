//! An operation, run by the CPU backend on copies of its resources.

use std::collections::HashMap;

use texelle_core::backend::{Contents, Op};
use texelle_core::*;
use texelle_cpu::{CpuDevice, CpuMipChain, CpuVolume};

use crate::memory;

/// A copy of a whole resource, with its pitches and all its levels.
fn stage(cpu: &CpuDevice, original: Source<'_>) -> Result<Box<dyn Resource>> {
    let mut info = original.info().clone();
    (info.device, info.first_level) = (cpu.info().clone(), 0);
    // SAFETY: the CPU backend holds whatever this one does, and all of it is written below.
    let copy: Box<dyn Resource> = unsafe {
        match info.storage {
            Storage::Opaque => Box::new(cpu.create::<CpuMipChain>(info, Contents::Overwritten)?),
            _ => Box::new(cpu.create::<CpuVolume>(info, Contents::Zeros)?),
        }
    };
    for level in 0..original.window().levels {
        // SAFETY: nothing else has the copy yet.
        let to = unsafe { Target::of_output(Source::whole(&*copy).level(level)?) };
        cpu.run(Operation::write(&memory::read(&original.level(level)?), to)?)?;
    }
    Ok(copy)
}

/// # Safety
///
/// As for [`Backend::run`](texelle_core::backend::Backend::run).
pub unsafe fn run(cpu: &CpuDevice, op: Op<'_>) -> Result<()> {
    let key = |window: &Source<'_>| std::ptr::from_ref(window.info());
    let copy = |window: Source<'_>| Ok((key(&window), stage(cpu, Source::whole(window.resource()))?));
    let copies: HashMap<_, _> = op.sources().chain(op.targets()).map(copy).collect::<Result<_>>()?;
    let (targets, mut staged) = (op.targets(), op);
    // SAFETY: each copy was made from the description of its original.
    staged.relocate(|window| unsafe { window.on(&*copies[&key(&window)]) });
    let results = staged.targets();
    // SAFETY: it is a valid operation, with a copy on `cpu` in the place of each resource.
    unsafe { cpu.backend().run(staged)? };

    for (result, target) in results.zip(targets) {
        for level in 0..target.window().levels {
            let (result, target) = (result.level(level)?, target.level(level)?);
            let mut bytes = vec![0u8; target.window().span().iter().product::<u64>() as usize];
            cpu.run(Operation::read(result, &mut bytes)?)?;
            memory::write(&target, &bytes);
        }
    }
    Ok(())
}
