//! A bindless table on the device: an array of states, which name texture objects (CUDA) or copies of
//! the entries that are packed into one buffer (OpenCL, which allows no array of images, or if an entry is
//! in a buffer or a mosaic).

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, PoisonError};

use bytemuck::Zeroable;
use texelle_core::backend::{Contents, table_state};
use texelle_core::{Element, Error, Precision, Result, Source, Table};

use crate::compile::state::State;
use crate::compile::variant::{Variant, describe_source, merge_entries, packed_entry, table_holds_images};
use crate::operations::Operations;
use crate::queue::Use;
use crate::storage::format_of;
use crate::{Driver, Gpu, Handle, Mode};

/// An upload of so many bytes stays on its thread. Under a table's lock, rayon must not run other work,
/// which may launch with the same table.
const ONE_THREAD: usize = 256 << 10;

/// What a launch needs of a table.
pub(crate) struct DeviceTable<D: Driver> {
    pub variant: Variant,
    pub slots: u32,
    states: Handle<D>,
    packed: Option<Handle<D>>,
}

impl<D: Driver> DeviceTable<D> {
    pub fn buffers(&self) -> [Option<&Handle<D>>; 2] {
        [Some(&self.states), self.packed.as_ref()]
    }
}

/// The bytes that a slot has in the packed buffer, and what was copied there.
#[derive(Clone, Copy, Default)]
struct PackedRange {
    offset: u64,
    bytes: u64,
    /// The allocation, its first level, the count of levels, and its count of writes.
    holds: Option<(u64, u32, u32, u64)>,
}

/// A table's form on the device, and what that was last brought up to date with.
struct Cached<D: Driver> {
    table: Arc<DeviceTable<D>>,
    version: u64,
    /// The context's count of texture writes, and the queue.
    checked: Option<(u64, u64)>,
    ranges: Vec<PackedRange>,
}

/// The bytes of each level of an entry, once packed.
fn level_bytes(source: &Source<'_>) -> impl Iterator<Item = u64> {
    let (window, element) = (*source.window(), Element::from(format_of(source).decompressed()));
    (0..window.levels).map(move |level| element.span(window.level_size(level)).iter().product())
}

impl<D: Driver> Gpu<D> {
    /// Brings a table up to date for a launch on this queue. That takes no time unless a slot has changed
    /// or some texture has been written; then it takes a look at every slot.
    pub(crate) fn device_table(&self, table: &Table) -> Result<Arc<DeviceTable<D>>> {
        // SAFETY: core has checked that the table is on this device.
        let (version, state) = unsafe { table_state(table) };
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut cached = match state.take().and_then(|state| state.downcast::<Cached<D>>().ok()) {
            Some(cached) if cached.version == version => cached,
            stale => Box::new(self.lay_out(table, version, stale.map(|cached| *cached))?),
        };
        let now = Some((self.context().texture_writes.load(SeqCst), self.timeline().id));
        if cached.checked != now {
            self.refresh(table, &mut cached)?;
            cached.checked = now;
        }
        let current = cached.table.clone();
        *state = Some(cached);
        Ok(current)
    }

    fn lay_out(&self, table: &Table, version: u64, stale: Option<Cached<D>>) -> Result<Cached<D>> {
        let (capabilities, slots) = (self.capabilities(), table.slots());
        let doubles = table.entries().filter(|(.., sampler)| sampler.precision == Precision::Double).count();
        if doubles > 0 && (doubles < table.entries().count() || !self.info().doubles) {
            let reason =
                "`Precision::Double` needs a device with doubles (f64), and all entries of a table or none";
            return Err(Error::unsupported("sample a table", reason));
        }
        let layouts = table.entries().map(|(_, source, _)| Ok(self.locate(source)?.layout));
        let in_image = table_holds_images(capabilities, &layouts.collect::<Result<Vec<_>>>()?);
        let (mut ranges, mut packed, states) = match stale {
            Some(stale) => (stale.ranges, stale.table.packed.clone(), Some(stale.table.states.clone())),
            None => (vec![PackedRange::default(); slots as usize], None, None),
        };
        if in_image {
            packed = None;
            ranges.fill(PackedRange::default());
        } else {
            let end = assign_ranges(table, &mut ranges);
            if packed.as_ref().is_none_or(|packed| packed.storage.info.bytes() < end) {
                // Start afresh. A table that has outgrown its buffer once will do so again, so leave some to spare.
                ranges.fill(PackedRange::default());
                let end = assign_ranges(table, &mut ranges);
                let spare = if packed.take().is_some() { end / 2 } else { 0 };
                packed = Some(self.own_buffer(
                    (end + spare).min(self.info().limits.bytes.max(end) & !255).max(end),
                    Contents::Overwritten,
                )?);
            }
        }

        // One more state than slots, for every index outside.
        let (mut host, mut described) = (vec![State::zeroed(); slots as usize + 1], Vec::new());
        for (slot, source, sampler) in table.entries() {
            let (state, mut entry) = (&mut host[slot as usize], self.locate(source)?);
            if !in_image {
                entry.layout = packed_entry(&entry, ranges[slot as usize].offset);
            }
            let (mut texels, sampling, hardware) = describe_source(capabilities, &entry, sampler);
            texels.aligned_runs = false;
            *state = State::new(&entry, Some(sampler));
            if in_image {
                self.set_objects(state, entry, &Variant::Source(texels, sampling), hardware)?;
            } else {
                state.set_variant(&texels, &sampling, None);
            }
            described.push((texels, sampling));
        }
        let bytes: &[u8] = bytemuck::cast_slice(&host);
        let states = states.map_or_else(|| self.own_buffer(bytes.len() as u64, Contents::Overwritten), Ok)?;
        for (offset, piece) in (0..).step_by(ONE_THREAD).zip(bytes.chunks(ONE_THREAD)) {
            let to = states.tight_part(offset, [piece.len() as u32, 1, 1], Element::Plain(1));
            self.upload(piece, [piece.len(); 2], &to, false)?;
        }

        let variant = merge_entries(table.shape(), in_image, described);
        Ok(Cached {
            table: Arc::new(DeviceTable { variant, slots, states, packed }),
            version,
            checked: None,
            ranges,
        })
    }

    /// Orders this queue after all writes to the entries, and packs those that have changed.
    fn refresh(&self, table: &Table, cached: &mut Cached<D>) -> Result<()> {
        for (slot, source, _) in table.entries() {
            let slot = slot as usize;
            let (handle, window) = (Handle::<D>::of(&source)?, source.window());
            handle.check_mapped()?;
            let Some(packed) = &cached.table.packed else {
                self.timeline().submit([(&handle.storage.uses, Use::ReadFromNowOn)], |_, _| Ok(()))?;
                continue;
            };
            let range = &mut cached.ranges[slot];
            let holds = Some((
                source.info().allocation,
                window.first_level,
                window.levels,
                handle.storage.writes.load(SeqCst),
            ));
            if range.holds != holds {
                let mut offset = range.offset;
                for (level, bytes) in (0..).zip(level_bytes(&source)) {
                    let to = packed.tight_part(
                        offset,
                        window.level_size(level),
                        format_of(&source).decompressed().into(),
                    );
                    Operations { gpu: self, mode: Mode::Run }.pack(source.level(level)?, &to)?;
                    offset += bytes;
                }
                range.holds = holds;
            }
        }
        Ok(())
    }
}

/// Moves each entry that has outgrown its range to the end, and returns where the last range ends.
fn assign_ranges(table: &Table, ranges: &mut [PackedRange]) -> u64 {
    let mut end = ranges.iter().map(|range| range.offset + range.bytes).max().unwrap_or(0);
    for (slot, source, _) in table.entries() {
        let slot = slot as usize;
        let bytes = level_bytes(&source).sum::<u64>().next_multiple_of(16);
        if ranges[slot].bytes < bytes {
            ranges[slot] = PackedRange { offset: end, bytes, holds: None };
            end += bytes;
        }
    }
    end
}
