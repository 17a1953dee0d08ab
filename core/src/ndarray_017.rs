//! The arrays of `ndarray` 0.17 as host data. They have any strides, and are indexed `[z, y, x]` or
//! `[z, y, x, channel]`, as NumPy's are.
//!
//! The module has the version in its name so that a later `ndarray` can stand beside it.

use bytemuck::Pod;
pub use ndarray;
use ndarray::{Array3, ArrayRef, Dimension};

use crate::error::require;
use crate::operations::window::Window;
use crate::{
    ArrayView, ArrayViewMut, Axes, Extent, HostData, HostDataMut, Number, Operation, Result, Source, Target,
};

/// Checks that `shape` is the window's `[z, y, x]`, but for axes of length 1 and a last axis of channels.
fn check_shape<T>(operation: &str, shape: &[usize], window: &Window) -> Result<()> {
    let [x, y, z] = window.size.map(|n| n as usize);
    let wanted = [z, y, x, window.element.bytes() / size_of::<T>().max(1)];
    let long = |axes: &[usize]| axes.iter().copied().filter(|&n| n != 1).collect::<Vec<_>>();
    require!(
        long(shape) == long(&wanted),
        operation,
        "array shape",
        format_args!("{shape:?}"),
        "is not {wanted:?}"
    );
    Ok(())
}

/// Writes an array to a texture, volume, region or view. One that is not in standard layout is copied on the host
/// first. It fails if the array's shape or item type does not fit.
pub fn write<'a, T: Pod, D: Dimension>(array: &ArrayRef<T, D>, to: impl Into<Target<'a>>) -> Result<()> {
    let to = to.into();
    check_shape::<T>("write", array.shape(), to.window())?;
    let (resource, tight) = (to.resource(), array.as_standard_layout());
    Operation::write(HostData::from(tight.as_slice().unwrap_or_default()), to)?.run_on(resource.backend())
}

/// Blocks until earlier work is done, and reads a texture, volume, region or view into an array. It fails if the
/// array's shape or item type does not fit.
pub fn read<'a, T: Pod, D: Dimension>(from: impl Into<Source<'a>>, array: &mut ArrayRef<T, D>) -> Result<()> {
    let from = from.into();
    check_shape::<T>("read", array.shape(), from.window())?;
    if let Some(tight) = array.as_slice_mut() {
        return from.read(HostDataMut::from(tight));
    }
    array.iter_mut().zip(from.to_vec()?).for_each(|(to, item)| *to = item);
    Ok(())
}

/// Blocks until earlier work is done, and reads into a new array. It fails unless `T` is a whole element.
pub fn to_array<'a, T: Pod>(from: impl Into<Source<'a>>) -> Result<Array3<T>> {
    let from = from.into();
    let [x, y, z] = from.window().size.map(|n| n as usize);
    Array3::from_shape_vec((z, y, x), from.to_vec()?).map_err(|_| {
        crate::Error::invalid(
            "read",
            "item size",
            size_of::<T>(),
            format_args!("is not that of {}", from.window().element),
        )
    })
}

/// An array indexed `[entry, channel, z, y, x]` as a source on the CPU backend, in place and with any strides.
///
/// It may lack z, or z and y. ndarray's `insert_axis` and `permuted_axes` bring others to this form without a copy.
pub fn view<T: Number, D: Dimension>(array: &ArrayRef<T, D>) -> Result<ArrayView<'_>> {
    let (address, axes) = (array.as_ptr().expose_provenance() as u64, axes(array.shape(), array.strides())?);
    // SAFETY: these are the array's own elements. They stay borrowed while the view lives, and a backend is done with
    // host memory when its call returns.
    unsafe { ArrayView::from_raw(None, address, T::SCALAR, axes) }
}

/// As [`view`], for a target.
pub fn view_mut<T: Number, D: Dimension>(array: &mut ArrayRef<T, D>) -> Result<ArrayViewMut<'_>> {
    let (address, axes) =
        (array.as_mut_ptr().expose_provenance() as u64, axes(array.shape(), array.strides())?);
    // SAFETY: as in `view`, and the borrow is exclusive.
    unsafe { ArrayViewMut::from_raw(None, address, T::SCALAR, axes) }
}

fn axes(shape: &[usize], strides: &[isize]) -> Result<Axes> {
    let (count, limit) = (shape.len(), "is not a batch, channels and one to three more");
    require!((3..=5).contains(&count), "view an array", "axis count", count, "{limit}");
    let length = |axis: usize| u32::try_from(shape[axis]).unwrap_or(u32::MAX);
    let [x, y, z] = [1, 2, 3].map(|back| {
        if count - back < 2 { (1, 0) } else { (length(count - back), strides[count - back] as i64) }
    });
    let axes = Axes::planar(length(0), length(1), Extent::new([x.0, y.0, z.0], count - 2));
    Ok(axes.with_strides(strides[0] as i64, strides[1] as i64, [x.1, y.1, z.1]))
}
