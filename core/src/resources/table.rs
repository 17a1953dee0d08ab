//! Bindless tables: many textures behind one binding.

use std::any::Any;
use std::fmt::{self, Debug};
use std::sync::{Arc, Mutex};

use crate::error::require;
use crate::operations::operand::Operand;
use crate::operations::sampling::check_filtered_at_points;
use crate::{DeviceInfo, Error, Resource, Result, Sampler, SamplerDesc, Shape, Source, Storage};

/// Slots of textures or mip chains, each with its sampler, which a kernel indexes per thread.
///
/// Entries have the table's shape, and any size and format. The table shares them and keeps them
/// alive, and a write to one shows at the next launch. An empty slot, or an index outside, reads as zero.
pub struct Table {
    device: Arc<DeviceInfo>,
    shape: Shape,
    entries: Vec<Option<(Box<dyn Resource>, SamplerDesc)>>,
    version: u64,
    state: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Table {
    /// The most slots in a table.
    pub const MAX_SLOTS: u32 = 1 << 19;

    pub(crate) fn new(device: &Arc<DeviceInfo>, shape: Shape, slots: u32) -> Result<Self> {
        let most = Self::MAX_SLOTS;
        require!(
            (1..=most).contains(&slots),
            "create a table",
            "slots",
            slots,
            "is outside the limits of 1 to {most}"
        );
        let entries = (0..slots).map(|_| None).collect();
        Ok(Self { device: device.clone(), shape, entries, version: 0, state: Mutex::default() })
    }

    /// Returns the shape that every entry has.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Returns the number of slots, empty or not.
    pub fn slots(&self) -> u32 {
        self.entries.len() as u32
    }

    /// Puts a texture or mip chain in a slot, in place of what was there. The device learns of it at the next
    /// launch.
    ///
    /// It fails if there is no such slot, the sampler is invalid, or the texture has another shape or is from
    /// another context.
    pub fn set(
        &mut self,
        slot: u32,
        texture: &(impl Resource + Clone),
        sampler: &impl Sampler,
    ) -> Result<()> {
        const OPERATION: &str = "set a table's entry";
        let (texture, sampler) = (Box::new(texture.clone()), *sampler.desc());
        let (source, shape) = (Source::whole(&*texture), texture.info().shape);
        source.check_device(OPERATION, &self.device)?;
        check_filtered_at_points(OPERATION, &Operand::Texels(source), &sampler)?;
        let info = source.info();
        require!(
            info.storage == Storage::Opaque,
            OPERATION,
            "entry",
            info.named(),
            "is not a texture or mip chain"
        );
        require!(shape == self.shape, OPERATION, "shape", shape, "is not the table's {}", self.shape);
        *self.slot(slot)? = Some((texture, sampler));
        Ok(())
    }

    /// Empties a slot, or fails if there is no such slot.
    pub fn remove(&mut self, slot: u32) -> Result<()> {
        *self.slot(slot)? = None;
        Ok(())
    }

    /// Returns a slot's texture or chain and its sampler, or `None` if the slot is empty or does not exist.
    pub fn get(&self, slot: u32) -> Option<(Source<'_>, &SamplerDesc)> {
        let (texture, sampler) = self.entries.get(slot as usize)?.as_ref()?;
        Some((Source::whole(&**texture), sampler))
    }

    /// Returns the number and contents of each slot that is not empty.
    pub fn entries(&self) -> impl Iterator<Item = (u32, Source<'_>, &SamplerDesc)> {
        (0..self.slots()).filter_map(|slot| self.get(slot).map(|(source, sampler)| (slot, source, sampler)))
    }

    fn slot(&mut self, slot: u32) -> Result<&mut Option<(Box<dyn Resource>, SamplerDesc)>> {
        let last = self.slots() - 1;
        self.version += 1;
        let outside =
            || Error::invalid("change a table", "slot", slot, format_args!("is past its last slot, {last}"));
        self.entries.get_mut(slot as usize).ok_or_else(outside)
    }

    pub(crate) fn device(&self) -> &Arc<DeviceInfo> {
        &self.device
    }
}

/// A number that changes whenever one of the table's slots does, and a place for its backend to keep
/// the table's form on the device.
///
/// # Safety
///
/// Only the backend of the table's device reads or replaces what is kept there.
pub unsafe fn table_state(table: &Table) -> (u64, &Mutex<Option<Box<dyn Any + Send>>>) {
    (table.version, &table.state)
}

impl Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table")
            .field("shape", &self.shape)
            .field("slots", &self.slots())
            .finish_non_exhaustive()
    }
}
