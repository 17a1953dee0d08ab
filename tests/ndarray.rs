//! `ndarray` views of any strides, to and from a device.
#![cfg(all(feature = "cpu", feature = "ndarray"))]

use ndarray::{Array2, Array3, ShapeBuilder, array, s};
use texelle::Result;
use texelle::cpu::CpuDevice;
use texelle::prelude::*;

#[test]
fn arrays_are_indexed_z_y_x_whatever_their_strides() -> Result<()> {
    let mut volume = CpuDevice::new().volume(Extent::d3(4, 3, 2), Element::of::<f64>())?;
    let fortran = Array3::from_shape_fn((2, 3, 4).f(), |(z, y, x)| (x + 4 * y + 12 * z) as f64);
    volume.view_mut().write_array(&fortran)?;
    assert_eq!(volume.to_vec::<f64>()?, (0..24).map(f64::from).collect::<Vec<_>>());
    assert_eq!(volume.view().to_array::<f64>()?, fortran);

    let mut sparse = Array2::<f64>::zeros((2, 4));
    volume.view().sub([1, 1, 1], Extent::d2(2, 2))?.read_array(&mut sparse.slice_mut(s![..;-1, ..;2]))?;
    assert_eq!(sparse, array![[21.0, 0.0, 22.0, 0.0], [17.0, 0.0, 18.0, 0.0]]);
    Ok(())
}

#[test]
fn a_last_axis_holds_channels() -> Result<()> {
    let texture = CpuDevice::new().texture(&TextureDesc::d2(2, 1, Format::Rgb8Unorm))?;
    let all = texture.region(Region::ALL)?;
    all.write_array(&array![[[1u8, 2, 3], [4, 5, 6]]])?;
    assert_eq!(
        all.to_array::<[u8; 3]>()?,
        Array3::from_shape_vec((1, 1, 2), vec![[1, 2, 3], [4, 5, 6]]).unwrap()
    );
    Ok(())
}

#[test]
fn a_transposed_shape_or_another_item_is_refused() -> Result<()> {
    let mut volume = CpuDevice::new().volume(Extent::d2(3, 2), Format::R32Float)?;
    let transposed = volume.view_mut().write_array(&Array2::<f32>::ones((3, 2))).unwrap_err();
    assert!(transposed.to_string().contains("array shape [3, 2]"), "{transposed}");
    assert!(volume.view_mut().write_array(&Array2::<f64>::ones((2, 3))).is_err());
    assert!(volume.view().to_array::<u8>().is_err());
    assert_eq!(volume.to_vec::<f32>()?, [0.0; 6]);
    Ok(())
}
