//! Copies from each device to each other.

use texelle::cpu::CpuDevice;
use texelle::prelude::*;
use texelle::{Result, copy_across, copy_chain_across};

use crate::common;

#[test]
fn chains_and_views_cross_between_all_devices() -> Result<()> {
    // Each device is opened twice, so that even a lone one has another context to copy to.
    let (senders, receivers) = (common::devices(), common::devices());
    for (a, b) in senders.iter().flat_map(|a| receivers.iter().map(move |b| (a, b))) {
        for desc in
            [TextureDesc::cube(9, Format::Rgb8Unorm), TextureDesc::d2_array(22, 9, 2, Format::Bc1RgbaUnorm)]
        {
            let (from, to) = (a.mip_chain(&desc, Levels::Full)?, b.mip_chain(&desc, Levels::Full)?);
            let texels = |level| common::texels(desc.format, from.info().grid(level));
            (0..from.levels()).try_for_each(|level| from.level(level)?.write(&texels(level)))?;
            copy_chain_across(a, &from, b, &to)?;
            for level in 0..to.levels() {
                assert_eq!(
                    to.level(level)?.to_vec::<u8>()?,
                    texels(level),
                    "level {level} of {from:?} to {to:?}"
                );
            }
        }

        let from = a.volume_from(Extent::d2(3, 2), Element::of::<f64>(), &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0])?;
        let mut to = b.volume(Extent::d2(3, 2), Element::of::<f64>())?;
        copy_across(a, from.view().sub([1, 0, 0], None)?, b, to.view_mut().sub([0; 3], Extent::d2(2, 2))?)?;
        assert_eq!(to.to_vec::<f64>()?, [1.0, 2.0, 0.0, 4.0, 5.0, 0.0]);
    }
    Ok(())
}

#[test]
fn long_rows_slices_and_stacks_go_in_pieces() -> Result<()> {
    let (a, b) = (CpuDevice::new(), CpuDevice::new());
    let cases = [
        (Format::Rgb32Uint, [700_001, 2, 1]),
        (Format::Rgb32Uint, [1000, 701, 2]),
        (Format::Rgb32Uint, [100, 101, 150]),
        (Format::Bc5RgUnorm, [3001, 2901, 1]),
    ];
    for (format, size) in cases {
        let (desc, texels) = (TextureDesc::new(Extent::new(size, 3), format), common::texels(format, size));
        let (from, to) = (a.texture_from(&desc, &texels)?, b.texture(&desc)?);
        copy_across(&a, &from, &b, &to)?;
        assert!(to.to_vec::<u8>()? == texels, "{from:?}");
    }
    Ok(())
}

#[test]
fn mismatches_are_refused_before_anything_is_written() -> Result<()> {
    let (a, b) = (CpuDevice::new(), CpuDevice::new());
    let from = a.mip_chain(&TextureDesc::d3(4, 4, 4, Format::R8Unorm), Levels::Full)?;
    from.level(0)?.fill(1u8)?;
    let layered = b.mip_chain(&TextureDesc::d2_array(4, 4, 4, Format::R8Unorm), Levels::Full)?;
    let short = b.mip_chain(&from.desc(), Levels::Count(2))?;
    let refusal = |result: Result<()>| result.unwrap_err().to_string();
    assert!(refusal(copy_chain_across(&a, &from, &b, &layered)).contains("2×2×2"));
    assert!(refusal(copy_chain_across(&a, &from, &b, &short)).contains("level count 3"));
    assert!(refusal(copy_across(&a, &from, &a, &layered.level(0)?)).contains("another context"));
    assert_eq!(layered.level(0)?.to_vec::<u8>()?, [0; 64]);
    Ok(())
}
