//! Pitched volumes: linear device memory in rows and slices.

use bytemuck::Pod;

use crate::error::require;
use crate::memory::check_pitches;
use crate::resources::Named;
use crate::{
    DeviceInfo, DeviceKind, Element, Extent, HostData, HostDataMut, Resource, Result, Storage, View, ViewMut,
};

/// Linear device memory with a row and a slice pitch, 1D to 3D, of texels or of any [`Pod`] element.
///
/// A pitch is the bytes from the start of one row, or slice, to the next.
///
/// It is also Texelle's plain buffer. A volume is not `Clone`: its views borrow it, nest and split as
/// slices do, so that the borrow checker refuses aliased writes.
///
/// ```
/// use texelle_core::{Axis, Device, Element, Extent, PitchedVolume, Result};
///
/// fn mirror_halves<D: Device>(device: &D) -> Result<Vec<f64>> {
///     let mut volume = device.volume(Extent::d3(8, 8, 8), Element::of::<f64>())?;
///     let (mut near, far) = volume.view_mut().split_at(Axis::Z, 4)?;
///     near.fill(1.5f64)?;
///     device.copy(&near, far)?;
///     volume.to_vec()
/// }
/// ```
pub trait PitchedVolume: Resource + Sized {
    /// Returns the volume's size in elements.
    fn extent(&self) -> Extent {
        self.info().extent
    }

    /// Returns what the volume holds at each position: a texel of some format, or a plain value.
    fn element(&self) -> Element {
        self.info().element
    }

    /// Borrows the whole volume to read, as a view that can be narrowed, split or cast.
    fn view(&self) -> View<'_> {
        View::whole(self)
    }

    /// Borrows the whole volume to read and write, as a view that can be narrowed, split or cast.
    fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut::whole(self)
    }

    /// Copies host data over the volume's elements. It blocks until the data has been taken, so that it can be
    /// reused at once.
    ///
    /// It fails if the data's length or item type does not fit, or if the storage is read-only.
    fn write<'a>(&mut self, data: impl Into<HostData<'a>>) -> Result<()> {
        self.view_mut().write(data)
    }

    /// Blocks until earlier work is done, and copies the volume's elements to the host.
    ///
    /// It fails if the length or item type of `data` does not fit.
    fn read<'a>(&self, data: impl Into<HostDataMut<'a>>) -> Result<()> {
        self.view().read(data)
    }

    /// Blocks until earlier work is done, and returns the volume's elements with no gaps between rows.
    ///
    /// It fails unless `T` is a byte, a channel or a whole element, or if the host has no memory for the vector.
    fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// Sets each of the volume's elements to the bytes of `element`. The work is queued.
    ///
    /// It fails if `T` has another size or other numbers than the element, or if the storage is read-only.
    fn fill<T: Pod>(&mut self, element: T) -> Result<()> {
        self.view_mut().fill(element)
    }

    /// Sets each of the volume's texels to `color`, rounded to the format as a store is. The work is queued.
    ///
    /// It fails if the element has no format, or if the storage is read-only.
    fn fill_color(&mut self, color: [f32; 4]) -> Result<()> {
        self.view_mut().fill_color(color)
    }
}

/// Describes a [`PitchedVolume`] that needs a label or pitches of its own. The device checks it when it creates one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VolumeDesc {
    /// The size in elements.
    pub extent: Extent,
    /// What it holds at each position: a texel of some format, or a plain value.
    pub element: Element,
    /// Its row and slice pitch in bytes, or `None` for those that suit the device.
    pub pitches: Option<[u64; 2]>,
    /// The name it has in errors and logs.
    pub label: String,
}

impl VolumeDesc {
    /// Describes a volume with the pitches that suit the device.
    pub fn new(extent: Extent, element: impl Into<Element>) -> Self {
        Self { extent, element: element.into(), pitches: None, label: String::new() }
    }

    /// Sets the bytes from row to row and from slice to slice. The pitch of an axis of length 1 is ignored.
    #[must_use]
    pub fn pitches(self, row_pitch: u64, slice_pitch: u64) -> Self {
        Self { pitches: Some([row_pitch, slice_pitch]), ..self }
    }

    /// Leaves no gaps between rows or slices.
    #[must_use]
    pub fn tight(self) -> Self {
        let [row, rows, _] = self.element.span(self.extent.to_array());
        self.pitches(row, row.saturating_mul(rows))
    }

    /// Sets the name that it has in errors and logs.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub(crate) fn storage(&self, device: &DeviceInfo) -> Result<Storage> {
        let operation = format_args!("create {}", Named("volume", &self.label));
        self.extent.check(operation)?;
        require!(
            self.element.block() == 1,
            operation,
            "format",
            self.element,
            "is compressed, which only textures can be"
        );
        require!(self.element.bytes() > 0, operation, "element size", 0, "is under the least size of 1");
        let span @ [row, rows, _] = self.element.span(self.extent.to_array());
        let padded = self.padded_row(row, device);
        let pitches = self.pitches.unwrap_or([padded, padded.saturating_mul(rows)]);
        let [row_pitch, slice_pitch] = check_pitches(operation, span, pitches)?;
        Ok(Storage::Pitched { row_pitch, slice_pitch })
    }

    /// The default pitch for rows of so many bytes.
    fn padded_row(&self, row: u64, DeviceInfo { limits, kind, .. }: &DeviceInfo) -> u64 {
        // Padding short rows would multiply the memory of a thin volume.
        if row < 256 {
            return row;
        }
        let (alignment, texel) = (u64::from(limits.pitch_alignment.max(1)), self.element.bytes() as u64);
        // A turned volume is read across its rows, which should start in different banks of a GPU's cache: at odd
        // multiples of 32 bytes. Wider texels spread over the banks by themselves.
        let can_be_turned = self.extent.depth() > 1 && self.element.format().is_some() && texel <= 4;
        if *kind == DeviceKind::Gpu && can_be_turned && 32u64.is_multiple_of(alignment) {
            return row.next_multiple_of(32) | 32;
        }
        let in_place =
            row.next_multiple_of(texel * u64::from(limits.pitch_texels.max(1))).next_multiple_of(alignment);
        // The hardware has no texels of three channels.
        let can_be_image = self.extent.height() > 1
            && self.extent.depth() == 1
            && self.element.format().is_some()
            && texel.is_power_of_two();
        if can_be_image && in_place <= 2 * row { in_place } else { row.next_multiple_of(alignment) }
    }
}
