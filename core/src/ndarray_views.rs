//! `ndarray` views as host data. They are indexed `[z, y, x]`, as NumPy's are.

use bytemuck::Pod;
use ndarray::{Array3, ArrayRef, Dimension};

use crate::error::require;
use crate::window::Window;
use crate::{HostData, HostDataMut, Operation, Result, Source, Target, TextureRegion, View, ViewMut};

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

fn write<T: Pod, D: Dimension>(to: Target<'_>, array: &ArrayRef<T, D>) -> Result<()> {
    check_shape::<T>("write", array.shape(), to.window())?;
    let (resource, tight) = (to.resource(), array.as_standard_layout());
    Operation::write(HostData::from(tight.as_slice().unwrap_or_default()), to)?.run_with(resource)
}

fn read<T: Pod, D: Dimension>(from: Source<'_>, array: &mut ArrayRef<T, D>) -> Result<()> {
    check_shape::<T>("read", array.shape(), from.window())?;
    if let Some(tight) = array.as_slice_mut() {
        return from.read(HostDataMut::from(tight));
    }
    array.iter_mut().zip(from.to_vec()?).for_each(|(to, item)| *to = item);
    Ok(())
}

fn to_array<T: Pod>(from: Source<'_>) -> Result<Array3<T>> {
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

macro_rules! readers {
    ($($view:ident),*) => {$(
        impl $view<'_> {
            /// Reads into an array of any strides, indexed `[z, y, x]` or `[z, y, x, channel]`.
            pub fn read_array<T: Pod, D: Dimension>(&self, array: &mut ArrayRef<T, D>) -> Result<()> {
                read((*self).into(), array)
            }

            /// Reads into a new array of whole elements, indexed `[z, y, x]`.
            pub fn to_array<T: Pod>(&self) -> Result<Array3<T>> {
                to_array((*self).into())
            }
        }
    )*};
}
readers!(View, TextureRegion);

impl ViewMut<'_> {
    /// Writes an array of any strides, indexed `[z, y, x]` or `[z, y, x, channel]`. One that is not
    /// in standard layout is copied on the host first.
    pub fn write_array<T: Pod, D: Dimension>(&mut self, array: &ArrayRef<T, D>) -> Result<()> {
        write(self.into(), array)
    }
}

impl TextureRegion<'_> {
    /// As [`ViewMut::write_array`].
    pub fn write_array<T: Pod, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<()> {
        write((*self).into(), array)
    }
}
