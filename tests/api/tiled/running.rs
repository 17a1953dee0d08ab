//! Gaps, cancelling, refusals, limits and the overlap of tiles.

use texelle::{Error, HostData, HostDataMut};

use super::*;

#[test]
fn strided_data_keeps_its_gaps() -> Result<()> {
    let (desc, source) =
        (TextureDesc::d2(30, 20, Format::R8Uint), common::texels(Format::R8Uint, [32, 20, 1]));
    for memory in [0, 500, u64::MAX] {
        let mut output = vec![0u8; 40 * 20];
        TiledWarp::new(
            &desc,
            HostData::strided(&source, 32, 0),
            &SamplerDesc::nearest(),
            &Transform::IDENTITY,
        )
        .memory(memory)
        .run(&Limited::new(), &desc, HostDataMut::strided(&mut output, 40, 0))?;
        for (got, source) in output.chunks(40).zip(source.chunks(32)) {
            assert_eq!(got.split_at(30), (&source[..30], &[0; 10][..]));
        }
    }
    Ok(())
}

#[test]
fn cancelling_stops_after_the_tile_at_hand() {
    let (desc, source) = (TextureDesc::d2(64, 64, Format::R8Uint), [1u8; 4096]);
    let (mut output, mut reported) = ([0u8; 4096], 0);
    let result = TiledWarp::new(&desc, &source, &SamplerDesc::nearest(), &Transform::IDENTITY)
        .memory(2000)
        .progress(|done, all| {
            reported = done;
            if done < all / 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
        .run(&Limited::new(), &desc, &mut output);
    assert_eq!(result, Err(Error::Cancelled));
    assert_eq!((reported, output.iter().filter(|&&texel| texel == 1).count()), (2048, 2048));
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let (desc, source) = (TextureDesc::d2(64, 64, Format::R8Uint), [1u8; 4096]);
    let (linear, identity) = (SamplerDesc::linear(), HostMap::from(&Transform::IDENTITY));
    let refusal = |source: &[u8], map, memory| {
        let mut output = [0u8; 4096];
        let warp = TiledWarp::new(&desc, source, &linear, map).memory(memory);
        let error = warp.run(&Limited::new(), &desc, &mut output).unwrap_err();
        assert_eq!(output, [0; 4096]);
        error.to_string()
    };
    for memory in [0, 2000, u64::MAX] {
        assert!(refusal(&source[1..], identity, memory).contains("length in bytes 4095"));
        assert!(refusal(&source, (&Transform::scale([1e300; 3])).into(), memory).contains("not finite"));
        assert!(refusal(&source, HostMap::field(Format::R8Sint, &source), memory).contains("fewer channels"));
    }
}

#[test]
fn levels_that_do_not_suit_the_source_are_refused() {
    let (desc, levels) = (TextureDesc::d1(4, Format::R8Uint), [&[0u8; 2][..], &[0], &[0]]);
    let warp = || TiledWarp::new(&desc, &[0u8; 4], &SamplerDesc::linear(), &Transform::IDENTITY);
    let refusal =
        |warp: TiledWarp<'_>| warp.run(&CpuDevice::new(), &desc, &mut [0u8; 4]).unwrap_err().to_string();
    assert_eq!(
        refusal(warp().mips(levels)),
        "cannot warp: mip count 3 is over the 2 levels that follow one of 4"
    );
    assert!(refusal(warp().mips([levels[1]])).contains("length in bytes 1 is not the 2"));
    assert!(refusal(warp().mips([levels[0]]).prefiltered()).contains("a spline has one level"));
}

#[test]
fn device_limits_cause_tiles_as_a_budget_does() -> Result<()> {
    let case = Case::new(TextureDesc::d2(250, 190, Format::R32Float), Filter::BSpline, u64::MAX);
    let devices = [
        (Limited::with(|limits| limits.d2 = [64; 2]), Levels::Count(1)),
        (Limited::with(|limits| limits.bytes = 120_000), Levels::Count(1)),
        (Limited::with(|limits| limits.mip_chain = 64), Levels::Full),
    ];
    for (device, levels) in devices {
        let case = Case { levels, prefiltered: levels != Levels::Full, ..case.clone() };
        case.tiles(&device, case.memory, &case.whole(&CpuDevice::new())?)?;
        assert!(device.2.load(Relaxed) > 0, "{:?}", device.1.limits);
    }
    Ok(())
}

#[test]
fn a_budget_covers_the_floats_between_passes() -> Result<()> {
    let [from, to] = [200, 190].map(|side| TextureDesc::d2(side, side, Format::Rgba8Unorm));
    let (texels, sampler) =
        (common::texels(from.format, grid(&from)), SamplerDesc::linear().straight_alpha());
    let (resize, shrink) = (Resize::new(), Transform::resize(from.extent, to.extent));
    for memory in [400_000, 1_000_000, 1_700_000, 3_000_000] {
        for antialiased_warp in [false, true] {
            let warp = match antialiased_warp {
                true => TiledWarp::new(&from, &texels, &sampler, &shrink).antialiased(),
                false => TiledWarp::new(&from, &texels, &sampler, &resize),
            };
            let device = Limited::new();
            warp.memory(memory).run(&device, &to, &mut vec![0u8; 4 * 190 * 190])?;
            // An antialiased warp that does not fit goes to the CPU backend.
            let least = u64::from(!antialiased_warp || memory == 3_000_000);
            let used = device.3.load(Relaxed);
            assert!((least..=memory).contains(&used), "{used} bytes in a budget of {memory}");
        }
    }
    Ok(())
}

#[test]
fn the_next_tile_is_queued_before_one_is_waited_for() -> Result<()> {
    let device = Limited::new();
    let (desc, texels) = (TextureDesc::d2(128, 128, Format::R8Unorm), vec![7u8; 128 * 128]);
    let mut queued = Vec::new();
    TiledWarp::new(&desc, &texels, &SamplerDesc::linear(), &Transform::IDENTITY)
        .memory(20_000)
        .progress(|_, _| {
            queued.push(device.2.load(Relaxed));
            ControlFlow::Continue(())
        })
        .run(&device, &desc, &mut texels.clone())?;
    assert_eq!(queued, [0, 2, 3, 4, 4]);
    Ok(())
}

#[test]
fn a_spline_over_the_limits_blames_its_padding() -> Result<()> {
    let device = Limited::with(|limits| limits.d2 = [64; 2]);
    let texture = device.texture(&TextureDesc::d2(60, 2, Format::R8Unorm).label("scan"))?;
    let error = device.prefilter(&texture, &SamplerDesc::new(Filter::BSpline)).unwrap_err().to_string();
    assert!(["scan", "12 more at both ends", "84", "64"].iter().all(|part| error.contains(part)), "{error}");
    Ok(())
}
