//! An operation, run by the CPU backend on copies of its windows.

use texelle_core::backend::{Mapping, Op};
use texelle_core::*;
use texelle_cpu::{CpuDevice, CpuMipChain};

use crate::memory;

/// A copy of a window, with all its levels.
fn stage(cpu: &CpuDevice, source: &Source<'_>) -> Result<CpuMipChain> {
    let (window, format) =
        (source.window(), source.window().element.format().expect("core has checked for texels"));
    let layers = if window.shape.is_array() { window.size[2] / window.shape.faces() } else { 1 };
    let desc = TextureDesc::with_shape(window.shape, window.extent(), layers, format);
    let copy = cpu.mip_chain(&desc, Levels::Count(window.levels))?;
    for level in 0..window.levels {
        copy.level(level)?.write(&memory::read(&source.level(level)?))?;
    }
    Ok(copy)
}

/// # Safety
///
/// As for [`Backend::run`](texelle_core::backend::Backend::run).
pub unsafe fn run(cpu: &CpuDevice, op: Op<'_>) -> Result<()> {
    let unknown = Error::unsupported(op.name(), "this backend is older than that operation");
    let target = **op.target().ok_or(unknown.clone())?;
    let output = stage(cpu, &target)?;
    let input =
        op.sources().next().map(|from| Ok::<_, Error>((stage(cpu, from)?, from.frame()))).transpose()?;
    let from = input
        .as_ref()
        .map(|(copy, frame)| frame.map_or(copy.into(), |frame| Source::from(copy).in_frame(frame)));
    let (first_level, records, field);
    first_level = output.level(0)?;
    let to = Target::from(&first_level);

    let staged = match (op, from) {
        (Op::Generate { filter, alpha_weighted: true, .. }, _) => {
            output.generate(filter.alpha_weighted()).map(|()| None)?
        }
        (Op::Generate { filter, .. }, _) => output.generate(filter).map(|()| None)?,
        (Op::Convert { .. }, Some(from)) => Some(Op::Convert { from, to }),
        (Op::Prefilter { sampler, .. }, Some(from)) => Some(Op::Prefilter { from, sampler, to }),
        (Op::Sample { sampler, points, lod, fetch, .. }, Some(from)) => {
            records = cpu.volume_from(
                Extent::new(points.window().size, 3),
                points.window().element,
                &memory::read(&points),
            )?;
            Some(Op::Sample { from, sampler, points: (&records).into(), lod, fetch, to })
        }
        (Op::Warp { sampler, mapping: Mapping::Field(shifts), origin, .. }, Some(from)) => {
            field = stage(cpu, &shifts)?;
            Some(Op::Warp { from, sampler, mapping: Mapping::Field((&field).into()), origin, to })
        }
        (Op::Warp { sampler, mapping, origin, .. }, Some(from)) => {
            Some(Op::Warp { from, sampler, mapping, origin, to })
        }
        _ => return Err(unknown),
    };
    // SAFETY: it is a valid operation, with a copy on `cpu` in the place of each window.
    staged.map_or(Ok(()), |op| unsafe { cpu.backend().run(op) })?;

    for level in 0..output.levels() {
        memory::write(&target.level(level)?, &output.level(level)?.to_vec::<u8>()?);
    }
    Ok(())
}
