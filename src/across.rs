//! Copies between any two devices, through a little host memory.

use texelle_core::backend::chunks;
use texelle_core::{Device, Error, MipChain, Operation, Pinned, Result, Source, Target};

/// Bytes in each of the two host buffers.
const PIECE: usize = 8 << 20;

/// As [`Device::copy`], from a texture, volume, region or view of one device to one of another, of any
/// backend. It takes 16 MiB of host memory at most (or two elements, if that is more).
///
/// It follows the earlier work of both queues. The source may be changed as soon as it returns.
pub fn copy_across<'a>(
    from_device: &impl Device,
    from: impl Into<Source<'a>>,
    to_device: &impl Device,
    to: impl Into<Target<'a>>,
) -> Result<()> {
    copy(from_device, from.into(), to_device, to.into(), &mut Vec::new())
}

/// [`copy_across`] for every level of two chains with the same number of them.
pub fn copy_chain_across<A: Device, B: Device>(
    from_device: &A,
    from: &A::MipChain,
    to_device: &B,
    to: &B::MipChain,
) -> Result<()> {
    if from.levels() != to.levels() {
        let limit = format_args!("is not the target's {}", to.levels());
        return Err(Error::invalid("copy", "source level count", from.levels(), limit));
    }
    let levels = (0..from.levels()).map(|level| Ok((from.level(level)?, to.level(level)?)));
    let levels = levels.collect::<Result<Vec<_>>>()?;
    // Depth halves and layers do not, so a mismatch can first show at a later level.
    levels.iter().try_for_each(|(from, to)| Operation::copy(from, to).map(drop))?;
    let mut buffers = Vec::new();
    levels
        .iter()
        .try_for_each(|(from, to)| copy(from_device, from.into(), to_device, to.into(), &mut buffers))
}

/// Downloads each piece while the one before it is written. `idle` holds the buffers between calls.
fn copy(
    from_device: &impl Device,
    from: Source<'_>,
    to_device: &impl Device,
    mut to: Target<'_>,
    idle: &mut Vec<Pinned<u8>>,
) -> Result<()> {
    Operation::copy(from, to.reborrow())?;
    let (element, size) = (from.window().element, from.window().size);
    let bytes = |size| element.span(size).into_iter().product::<u64>() as usize;

    let mut arriving = None;
    for piece in chunks(size, element, PIECE).map(Some).chain([None]) {
        let next = piece.map(|(origin, size)| -> Result<_> {
            let buffer = reuse(from_device, idle.pop(), bytes(size), 0)?;
            Ok((origin, size, from_device.download(from.part(origin, size)?, buffer)?))
        });
        if let Some((origin, size, download)) = std::mem::replace(&mut arriving, next.transpose()?) {
            let buffer = download.wait()?;
            to_device.run(Operation::write(&*buffer, to.part(origin, size)?)?)?;
            idle.push(buffer);
        }
    }
    Ok(())
}

/// A pinned buffer of `length` bytes: the old one if it has room, or else one with `spare` bytes more.
pub(crate) fn reuse(
    device: &impl Device,
    old: Option<Pinned<u8>>,
    length: usize,
    spare: usize,
) -> Result<Pinned<u8>> {
    let mut buffer =
        old.filter(|old| old.capacity() >= length).map_or_else(|| device.pinned(length + spare), Ok)?;
    buffer.set_length(length)?;
    Ok(buffer)
}
