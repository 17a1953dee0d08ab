//! Layout arithmetic at extreme values, against the same sums in 128 bits.

use std::any::Any;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use texelle_core::backend::Backend;
use texelle_core::*;

/// A volume with no memory, so that it can have any size.
#[derive(Debug)]
struct Described(Info);

// SAFETY: it runs no operation, so nothing rests on its description.
unsafe impl Resource for Described {
    fn info(&self) -> &Info {
        &self.0
    }

    fn raw(&self) -> &dyn Any {
        &()
    }

    fn backend(&self) -> &dyn Backend {
        unreachable!("these tests run no operation")
    }
}

impl PitchedVolume for Described {}

fn device(pitch_alignment: u32) -> Arc<DeviceInfo> {
    let mut info = DeviceInfo::new("none", "", "", DeviceKind::Cpu);
    info.limits.pitch_alignment = pitch_alignment;
    Arc::new(info)
}

const MOST_BYTES: u128 = isize::MAX as u128;

fn length() -> impl Strategy<Value = u32> {
    let edges = [0, 1 << 15, 1 << 16, 1 << 21, Extent::MAX_AXIS, Extent::MAX_AXIS + 1, 1 << 31, u32::MAX];
    prop_oneof![4 => 1..6u32, 2 => select(edges.to_vec()), 1 => any::<u32>(), 2 => 1..100_000u32]
}

fn size() -> impl Strategy<Value = [u32; 3]> {
    [length(), length(), length()]
}

fn pitch() -> impl Strategy<Value = u64> {
    (0..64u32, -1..=1i64).prop_map(|(shift, nudge)| (u64::MAX >> shift).wrapping_add_signed(nudge))
}

fn has_valid_axes(size: [u32; 3]) -> bool {
    size.iter().all(|n| (1..=Extent::MAX_AXIS).contains(n))
}

/// The bytes that a box spans; `None` if its rows or slices overlap.
fn reach(size: [u32; 3], element: u32, pitches: [u64; 2]) -> Option<u128> {
    let ([width, height, depth], [row_pitch, slice_pitch]) = (size.map(u128::from), pitches.map(u128::from));
    let row = width * u128::from(element);
    let slice = row_pitch * (height - 1) + row;
    let apart = (height == 1 || row_pitch >= row) && (depth == 1 || slice_pitch >= slice);
    apart.then_some(slice_pitch * (depth - 1) + slice)
}

fn volume(size: [u32; 3], element: u32, alignment: u32) -> Result<Described> {
    Info::volume(&device(alignment), &VolumeDesc::new(Extent::new(size, 3), Element::Plain(element)))
        .map(Described)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_volume_is_accepted_exactly_if_its_pitches_fit(size in size(), element in length(), pitches in [pitch(), pitch()]) {
        let desc = VolumeDesc::new(Extent::new(size, 3), Element::Plain(element)).pitches(pitches[0], pitches[1]);
        let wanted = (has_valid_axes(size) && element > 0).then(|| reach(size, element, pitches)).flatten();
        let bytes = Info::volume(&device(1), &desc).ok().map(|info| u128::from(info.bytes()));
        prop_assert_eq!(bytes, wanted.filter(|&bytes| bytes <= MOST_BYTES));
    }

    #[test]
    fn default_pitches_keep_rows_apart(size in size(), element in length(), alignment in length()) {
        let tight = size.into_iter().fold(u128::from(element), |bytes, n| bytes * u128::from(n));
        match volume(size, element, alignment) {
            Ok(volume) => {
                let pitches = [volume.view().row_pitch(), volume.view().slice_pitch()];
                prop_assert_eq!(reach(size, element, pitches), Some(volume.0.bytes().into()));
            }
            Err(_) => prop_assert!(!has_valid_axes(size) || element == 0 || alignment > 1 || tight > MOST_BYTES),
        }
    }

    #[test]
    fn a_gpu_staggers_the_rows_of_a_scan_with_the_least_padding(width in 64..100_000u32) {
        let gpu = Arc::new(DeviceInfo::new("none", "", "", DeviceKind::Gpu));
        let info = Info::volume(&gpu, &VolumeDesc::new(Extent::d3(width, 2, 2), Format::R32Float)).unwrap();
        let pitch = (4 * u64::from(width)..).find(|pitch| pitch % 64 == 32);
        prop_assert_eq!(Some(Described(info).view().row_pitch()), pitch);
    }

    #[test]
    fn a_chain_holds_the_sum_of_its_levels(
        size in size(),
        layers in length(),
        levels in length(),
        shape in select(Shape::ALL),
        format in select(Format::ALL),
    ) {
        let size = if shape.is_cube() { [size[0]; 3] } else { size };
        let (extent, layers) = (Extent::new(size, shape.dimensions()), if shape.is_array() { layers } else { 1 });
        let size = extent.to_array();
        let count = levels.clamp(1, 32 - size.into_iter().fold(1, u32::max).leading_zeros());
        let block = if format.is_compressed() { 4 } else { 1 };
        let slices = u128::from(layers) * u128::from(shape.faces());
        let wanted: u128 = (0..count).map(|level| {
            let [x, y, z] = size.map(|n| u128::from(n >> level).max(1));
            x.div_ceil(block) * y.div_ceil(block) * z * slices * format.bytes() as u128
        }).sum();
        let valid = has_valid_axes(size)
            && (1..=Extent::MAX_AXIS.into()).contains(&slices)
            && (count == 1 || size.iter().all(|&n| n <= 32768))
            && wanted <= MOST_BYTES;

        let info = Info::texture(&device(1), &TextureDesc::with_shape(shape, extent, layers, format), Levels::Count(levels));
        prop_assert_eq!(info.ok().map(|info| u128::from(info.bytes())), valid.then_some(wanted));
    }

    #[test]
    fn views_nest_within_their_volume(size in size(), boxes in [(size(), size()), (size(), size())], index in pitch()) {
        let Ok(volume) = volume(size, 2, 512) else { return Ok(()) };
        let (mut view, mut corner) = (volume.view(), [0; 3]);
        for (offset, wanted) in boxes {
            // Most random boxes lie outside, so each is also tried folded into the view.
            let room = view.extent().to_array();
            let fits = (0..3).all(|a| wanted[a] > 0 && u64::from(offset[a]) + u64::from(wanted[a]) <= room[a].into());
            prop_assert_eq!(view.sub(offset, Extent::new(wanted, 3)).is_ok(), fits);
            let offset = [0, 1, 2].map(|a| offset[a] % room[a]);
            view = view.sub(offset, Extent::new([0, 1, 2].map(|a| wanted[a].clamp(1, room[a] - offset[a])), 3))?;
            corner = [0, 1, 2].map(|a| corner[a] + u128::from(offset[a]));
        }

        let [width, height, depth] = view.extent().to_array().map(u128::from);
        for index in [0, view.count() - 1, view.count(), index] {
            let i = u128::from(index);
            let wanted = (corner[0] + i % width) * 2
                + (corner[1] + i / width % height) * u128::from(view.row_pitch())
                + (corner[2] + i / width / height).saturating_mul(view.slice_pitch().into());
            let offset = view.flat_byte_offset(index);
            prop_assert_eq!(offset.map(u128::from), (i < width * height * depth).then_some(wanted));
            prop_assert!(offset.is_none_or(|offset| offset + 2 <= volume.0.bytes()));
        }
    }

    #[test]
    fn host_data_is_accepted_exactly_if_it_covers_the_box(
        size in prop_oneof![[1..4u32, 1..4, 1..4], size()],
        pitches in [prop_oneof![0..16u64, pitch()], prop_oneof![0..64u64, pitch()]],
        length in 0..200usize,
    ) {
        let Ok(mut volume) = volume(size, 3, 1) else { return Ok(()) };
        let bytes = vec![0u8; length];
        let covers = reach(size, 3, pitches).is_some_and(|needed| needed <= length as u128);
        let strided = HostData::strided(&bytes, pitches[0] as usize, pitches[1] as usize);
        prop_assert_eq!(Operation::write(strided, &mut volume).is_ok(), covers);
        prop_assert_eq!(Operation::write(&bytes, &mut volume).is_ok(), volume.0.bytes() == length as u64);
    }
}
