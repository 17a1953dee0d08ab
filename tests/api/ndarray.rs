//! `ndarray` views of any strides, to and from a device.

use texelle::Result;
use texelle::cpu::CpuDevice;
use texelle::ndarray_017::ndarray::{Array2, Array3, ShapeBuilder, array, s};
use texelle::ndarray_017::{read, to_array, write};
use texelle::prelude::*;

#[test]
fn arrays_are_indexed_z_y_x_whatever_their_strides() -> Result<()> {
    let mut volume = CpuDevice::new().volume(Extent::d3(4, 3, 2), Element::of::<f64>())?;
    let fortran = Array3::from_shape_fn((2, 3, 4).f(), |(z, y, x)| (x + 4 * y + 12 * z) as f64);
    write(&fortran, &mut volume)?;
    assert_eq!(volume.to_vec::<f64>()?, (0..24).map(f64::from).collect::<Vec<_>>());
    assert_eq!(to_array::<f64>(&volume)?, fortran);

    let mut sparse = Array2::<f64>::zeros((2, 4));
    read(volume.view().sub([1, 1, 1], Extent::d2(2, 2))?, &mut sparse.slice_mut(s![..;-1, ..;2]))?;
    assert_eq!(sparse, array![[21.0, 0.0, 22.0, 0.0], [17.0, 0.0, 18.0, 0.0]]);
    Ok(())
}

#[test]
fn a_last_axis_holds_channels() -> Result<()> {
    let texture = CpuDevice::new().texture(&TextureDesc::d2(2, 1, Format::Rgb8Unorm))?;
    write(&array![[[1u8, 2, 3], [4, 5, 6]]], &texture)?;
    assert_eq!(
        to_array::<[u8; 3]>(&texture)?,
        Array3::from_shape_vec((1, 1, 2), vec![[1, 2, 3], [4, 5, 6]]).unwrap()
    );
    Ok(())
}

#[test]
fn a_transposed_shape_or_another_item_is_refused() -> Result<()> {
    let mut volume = CpuDevice::new().volume(Extent::d2(3, 2), Format::R32Float)?;
    let transposed = write(&Array2::<f32>::ones((3, 2)), &mut volume).unwrap_err();
    assert!(transposed.to_string().contains("array shape [3, 2]"), "{transposed}");
    assert!(write(&Array2::<f64>::ones((2, 3)), &mut volume).is_err());
    assert!(to_array::<u8>(&volume).is_err());
    assert_eq!(volume.to_vec::<f32>()?, [0.0; 6]);
    Ok(())
}
