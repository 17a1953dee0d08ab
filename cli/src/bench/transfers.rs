//! Copies and fills on the device, and transfers to and from it.

use anyhow::{Context, Result, ensure};
use texelle::prelude::*;
use texelle::{AnyDevice, AnyVolume, Pinned, Source, Target};

use super::pattern::{Color, Pattern, check, decode, index, random};
use super::row::Row;
use super::timing::{Bench, Clock};

const FORMAT: Format = Format::R32Float;

/// Into or out of a texture, or the device.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    In,
    Out,
}

/// A copy between a volume and a texture.
pub fn texture_copy(bench: &Bench, extent: Extent, direction: Direction) -> Result<Row> {
    let (device, extent) = (&bench.device, bench.scaled(extent));
    let pattern = Pattern::new(extent, FORMAT);
    let measure = |from: Source<'_>, mut to: Target<'_>| {
        let arrived = |to: &mut Target<'_>| check(device, **to, 0.0, &|at| pattern.texel(at));
        bench.measure(Clock::Device, &mut to, |to| device.copy(from, to.reborrow()), arrived)
    };
    let row = match direction {
        Direction::In => measure(
            (&pattern.volume(device)?).into(),
            (&device.texture(&TextureDesc::new(extent, FORMAT))?).into(),
        ),
        Direction::Out => {
            measure((&pattern.texture(device)?).into(), (&mut device.volume(extent, FORMAT)?).into())
        }
    }?;
    let row = bench.with_driver(row, |driver| driver.array_copy(extent, direction));
    bench.with_ceiling(row.work(format_args!("{extent} {FORMAT}")), 2 * pattern.bytes())
}

/// A box of short rows within a volume.
#[derive(Clone, Copy)]
pub struct ThinBox {
    pub parent: Extent,
    pub size: Extent,
}

impl ThinBox {
    pub const ORIGIN: [u32; 3] = [6; 3];

    fn new(parent: Extent) -> Self {
        Self { parent, size: Extent::d3(8, parent.height() - 12, parent.depth() - 12) }
    }

    /// Checks the box, and that the texels beside it are still zero.
    fn check(
        &self,
        device: &AnyDevice,
        volume: &AnyVolume,
        wanted: &dyn Fn([u32; 3]) -> Color,
    ) -> Result<()> {
        let size = self.size.to_array();
        let with_rim = Source::from(volume).part(Self::ORIGIN.map(|i| i - 1), size.map(|n| n + 2))?;
        check(device, with_rim, 0.0, &|at| {
            let inside = (0..3).all(|axis| (1..=size[axis]).contains(&at[axis]));
            if inside {
                wanted(std::array::from_fn(|axis| at[axis] + Self::ORIGIN[axis] - 1))
            } else {
                [0.0; 4]
            }
        })
    }

    fn describe(&self, row: Row) -> Row {
        row.work(format_args!("{} in {} {FORMAT}", self.size, self.parent))
    }
}

pub fn copy_box(bench: &Bench, parent: Extent) -> Result<Row> {
    let (device, thin) = (&bench.device, ThinBox::new(bench.scaled(parent)));
    let pattern = Pattern::new(thin.parent, FORMAT);
    let from = pattern.volume(device)?;
    let from = from.view().sub(ThinBox::ORIGIN, thin.size)?;
    let row = bench.measure(
        Clock::Device,
        &mut device.volume(thin.parent, FORMAT)?,
        |to| device.copy(from, to.view_mut().sub(ThinBox::ORIGIN, thin.size)?),
        |to| thin.check(device, to, &|at| pattern.texel(at)),
    )?;
    let row = bench.with_driver(thin.describe(row), |driver| driver.copy_box(thin));
    bench.with_ceiling(row, 2 * FORMAT.size_of(thin.size))
}

pub fn fill_box(bench: &Bench, parent: Extent) -> Result<Row> {
    const VALUE: f32 = 0.3;
    let (device, thin) = (&bench.device, ThinBox::new(bench.scaled(parent)));
    let row = bench.measure(
        Clock::Device,
        &mut device.volume(thin.parent, FORMAT)?,
        |to| to.view_mut().sub(ThinBox::ORIGIN, thin.size)?.fill(VALUE),
        |to| thin.check(device, to, &|_| decode(FORMAT, VALUE.to_bits())),
    )?;
    let row = bench.with_driver(thin.describe(row), |driver| driver.fill_box(thin, VALUE));
    bench.with_ceiling(row, FORMAT.size_of(thin.size))
}

/// The bits of noise with a long prime period.
fn host_data(extent: Extent) -> Vec<u32> {
    let (period, count) =
        ((0..65521).map(|i| random(i).to_bits()).collect::<Vec<_>>(), extent.count() as usize);
    let mut data = period.repeat(count.div_ceil(period.len()));
    data.truncate(count);
    data
}

fn check_upload(device: &AnyDevice, volume: &AnyVolume, data: &[u32]) -> Result<()> {
    check(device, volume.into(), 0.0, &|at| decode(FORMAT, data[index(at, volume.extent().to_array())]))
}

fn check_download(found: &[u32], data: &[u32]) -> Result<()> {
    ensure!(found == data, "wrong result: the download is not what was uploaded");
    Ok(())
}

fn with_rate(row: Row, extent: Extent) -> Row {
    let bytes = FORMAT.size_of(extent);
    let rate = row.seconds.map_or(0.0, |seconds| bytes as f64 / seconds / 1e9);
    row.work(bytesize::ByteSize(bytes)).detail("bytes", bytes).note(format_args!("{rate:.1} GB/s"))
}

/// A transfer between a volume and ordinary memory.
pub fn pageable(bench: &Bench, extent: Extent, direction: Direction) -> Result<Row> {
    transfer(bench, bench.scaled(extent), direction)
}

/// An upload so small that the call is all it costs. It has one size on every device.
pub fn small_upload(bench: &Bench, extent: Extent) -> Result<Row> {
    transfer(bench, extent, Direction::In)
}

fn transfer(bench: &Bench, extent: Extent, direction: Direction) -> Result<Row> {
    let (device, mut data) = (&bench.device, host_data(extent));
    let row = match direction {
        Direction::In => {
            let mut volume = device.volume(extent, FORMAT)?;
            bench.measure(
                Clock::Host,
                &mut volume,
                |to| to.write(&data),
                |to| check_upload(device, to, &data),
            )
        }
        Direction::Out => {
            let volume = device.volume_from(extent, FORMAT, &data)?;
            let mut found = vec![0u32; data.len()];
            bench.measure(Clock::Host, &mut found, |to| volume.read(to), |to| check_download(to, &data))
        }
    }?;
    Ok(bench.with_driver(with_rate(row, extent), |driver| driver.transfer(&mut data, direction)))
}

/// A transfer between a volume and pinned memory.
pub fn pinned(bench: &Bench, extent: Extent, direction: Direction) -> Result<Row> {
    let (device, extent) = (&bench.device, bench.scaled(extent));
    let data = host_data(extent);
    let (mut volume, mut buffer) = (device.volume(extent, FORMAT)?, device.pinned::<u32>(data.len())?);
    match direction {
        Direction::In => buffer.copy_from_slice(&data),
        Direction::Out => volume.write(&data)?,
    }
    // A transfer owns the buffer while it runs.
    let run = |(volume, held): &mut (AnyVolume, Option<Pinned<u32>>)| {
        let buffer = held.take().expect("a transfer that fails is the last");
        let transfer = match direction {
            Direction::In => device.upload(buffer, volume),
            Direction::Out => device.download(&*volume, buffer),
        };
        *held = Some(transfer?.wait()?);
        Ok(())
    };
    let row =
        bench.measure(Clock::Host, &mut (volume, Some(buffer)), run, |(volume, held)| match direction {
            Direction::In => check_upload(device, volume, &data),
            Direction::Out => check_download(held.as_ref().context("the buffer is gone")?, &data),
        })?;
    Ok(bench.with_driver(with_rate(row, extent), |driver| driver.pinned_transfer(&data, direction)))
}
