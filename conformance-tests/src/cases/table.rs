//! `table/`: bindless tables, with a different entry in each thread.

use itertools::Itertools;
use texelle_core::*;

use super::kernel::errors::expect_refusal;
use super::kernel::sampling::{Ask, expect_probes, probing};
use super::kernel::{case, run};
use crate::failure::{Check, ensure, ensure_eq};
use crate::fixtures::*;
use crate::subject::{Subject, SubjectTexture};
use crate::trial::Trial;
use crate::{Case, Coverage};

const R32: Format = Format::R32Float;

/// Formats of every class, and of every size of texel.
const MIXED: &[Format] = &[
    Format::R8Unorm,
    Format::Rg8Snorm,
    Format::Rgb8UnormSrgb,
    Format::Bgra8Unorm,
    Format::Rgb10a2Unorm,
    Format::Rgb16Float,
    Format::Rgba16Sint,
    Format::Rgb32Float,
    Format::Rgba32Uint,
    Format::Bc1RgbaUnorm,
    Format::Bc7RgbaUnormSrgb,
];

pub fn cases(_: Coverage) -> Vec<Case> {
    let mut cases = vec![
        case("table/worked/neighbours", |trial| each_its_own(trial, 70)),
        case("table/ten-thousand", |trial| each_its_own(trial, 10_000)),
        case("table/empty-and-outside", empty_and_outside),
        case("table/replace", replace),
        case("table/writes-show", writes_show),
        case("table/tight-comes-and-goes", tight_comes_and_goes),
        Case::new("table/errors", errors),
        case("table/sample/2d/mixed", |trial| {
            sample(trial, Shape::D2, MIXED, &Filters::COMMON, &PRECISIONS, false)
        }),
        case("table/sample/2d/edges", |trial| {
            sample(trial, Shape::D2, MIXED, &Filters::POLYNOMIAL, &PRECISIONS, true)
        }),
    ];
    for &shape in Shape::ALL {
        cases.push(case(format!("table/sample/{}/alike", shape.name()), move |trial| {
            sample(trial, shape, &[Format::Rgba8Unorm; 4], &[Filters::Linear], &[Precision::Hardware], false)
        }));
    }
    cases
}

/// Textures and chains of these formats and of any size, each with its own sampler, against the oracle.
fn sample(
    trial: &mut Trial,
    shape: Shape,
    formats: &[Format],
    filters: &[Filters],
    precisions: &[Precision],
    edges: bool,
) -> Check {
    let device = trial.device.clone();
    let (mut table, mut slots) = (device.table(shape, 2 * formats.len() as u32)?, Vec::new());
    for (slot, &format) in (0..table.slots()).zip(formats.iter().cycle()) {
        let rng = &mut trial.rng;
        let levels = random_levels(rng, shape, format, slot % 2 == 0, Content::Finite);
        let base = rng.pick(filters).sampler(rng.pick(precisions));
        let sampler = vary_sampler(rng, base, 3 * slot % ROUNDS);
        let sampler = if edges { vary_edges(rng, sampler, slot) } else { sampler };
        let desc = texture_desc(shape, levels[0].size, format);
        if let [only] = &levels[..] {
            table.set(slot, &device.texture_from(&desc, &only.bytes)?, &device.sampler(&sampler)?)?;
        } else {
            let chain = device.mip_chain(&desc, Levels::Count(levels.len() as u32))?;
            (0..).zip(&levels).try_for_each(|(level, grid)| chain.level(level)?.write(&grid.bytes))?;
            table.set(slot, &chain, &device.sampler(&sampler)?)?;
        }
        slots.push((trial.image(shape, &levels), sampler));
    }
    let kernel = probing(Kernel::builder("probe_table").table("from"), "tx_entry(from, probe.slot)")?;
    let ask = if shape.is_array() { Ask::Lods } else { Ask::Gradients };
    expect_probes(trial, device.launch(&kernel).table("from", &table), ask, &slots)
}

/// For each index: the red and alpha of a sample in the middle, the width, and the count of levels.
fn look(device: &Subject, table: &Table, indices: &[i32]) -> Result<Vec<[f32; 4]>> {
    let kernel = Kernel::builder("look").table("images").array::<i32>("indices").output("seen");
    let helper = "TX_FN float4 look(TX_ENV, tx_table2d images, int index) {
        const tx_sampled2d image = tx_entry(images, index == 12345 ? tx_slots(images) - 1 : index);
        const float4 color = tx_sample_lod(image, 0.5f * convert_float2(tx_xy(tx_size(image))), 9.0f);
        return make_float4(color.x, color.w, (float)tx_size(image).x, (float)tx_levels(image));
    }";
    let kernel =
        kernel.helpers(helper).body("tx_store(seen, tx_id, look(tx_env, images, tx_get(indices, tx_id)));");
    let (kernel, extent) = (kernel.build()?, Extent::d1(indices.len() as u32));
    let indices = device.volume_from(extent, Format::R32Sint, indices)?;
    let mut seen = device.volume(extent, Format::Rgba32Float)?;
    run(
        device.launch(&kernel).table("images", table).array("indices", &indices).output("seen", &mut seen),
        extent,
    )?;
    seen.to_vec()
}

/// The index that [`look`] takes for the last slot.
const LAST: i32 = 12345;

fn plain(device: &Subject, width: u32, value: f32) -> Result<SubjectTexture> {
    device.texture_from(&TextureDesc::d2(width, 2, R32), &vec![value; 2 * width as usize])
}

/// The table alone keeps its entries alive.
fn each_its_own(trial: &mut Trial, slots: u32) -> Check {
    let device = &trial.device;
    let (nearest, mut table) = (device.sampler(&SamplerDesc::nearest())?, device.table(Shape::D2, slots)?);
    (0..slots).try_for_each(|slot| table.set(slot, &plain(device, 1 + slot % 5, slot as f32)?, &nearest))?;
    let indices = (0..slots).map(|thread| (thread * 37 % slots) as i32).collect_vec();
    for (seen, index) in look(device, &table, &indices)?.into_iter().zip(indices) {
        let right = [index as f32, 1.0, (1 + index % 5) as f32, 1.0];
        ensure!(seen == right, "slot {index} shows {seen:?}, not {right:?}");
    }
    Ok(())
}

fn empty_and_outside(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let mut table = device.table(Shape::D2, 3)?;
    ensure_eq!(look(device, &table, &[0, 2, 3, -1])?, [[0.0; 4]; 4]);
    table.set(2, &plain(device, 3, 5.0)?, &device.sampler(&SamplerDesc::nearest())?)?;
    ensure_eq!(look(device, &table, &[0, 1, 3, 4, -1, i32::MAX, i32::MIN])?, [[0.0; 4]; 7]);
    ensure_eq!(look(device, &table, &[LAST])?, [[5.0, 1.0, 3.0, 1.0]]);
    table.remove(2)?;
    ensure_eq!(look(device, &table, &[2])?, [[0.0; 4]]);
    Ok(())
}

/// An entry gives way to smaller and larger ones, and to another format, and its neighbours stay.
fn replace(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let (nearest, mut table) = (device.sampler(&SamplerDesc::nearest())?, device.table(Shape::D2, 3)?);
    (0..3).try_for_each(|slot| table.set(slot, &plain(device, 8, slot as f32)?, &nearest))?;
    let expect = |table: &Table, middle: [f32; 4]| -> Check {
        ensure_eq!(look(device, table, &[0, 1, 2])?, [[0.0, 1.0, 8.0, 1.0], middle, [2.0, 1.0, 8.0, 1.0]]);
        Ok(())
    };
    for (value, width) in (10u8..).map(f32::from).zip([8, 8, 2, 9, 12, 300, 1]) {
        table.set(1, &plain(device, width, value)?, &nearest)?;
        expect(&table, [value, 1.0, width as f32, 1.0])?;
    }
    table.set(
        1,
        &device.texture_from(&TextureDesc::d2(1, 1, Format::Rgba8Uint), &[9u8, 0, 0, 4])?,
        &nearest,
    )?;
    expect(&table, [9.0, 4.0, 1.0, 1.0])
}

/// A backend may hold a table otherwise while an entry is tight. A write made in between shows afterwards.
fn tight_comes_and_goes(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let (nearest, mut table) = (device.sampler(&SamplerDesc::nearest())?, device.table(Shape::D2, 2)?);
    let (tiled, tight) = (plain(device, 3, 0.0)?, device.texture(&TextureDesc::d2(5, 2, R32).tight())?);
    ensure!(tight.desc().tight, "`desc` does not tell that a texture is tight");
    tight.fill(9f32)?;
    table.set(0, &tiled, &nearest)?;
    for (value, (other, seen)) in
        (1u8..5).map(f32::from).zip([(&tight, Some(9.0)), (&tiled, None)].iter().cycle())
    {
        tiled.fill(value)?;
        table.set(1, *other, &nearest)?;
        let second = [seen.unwrap_or(value), 1.0, other.extent().width() as f32, 1.0];
        ensure_eq!(look(device, &table, &[0, 1])?, [[value, 1.0, 3.0, 1.0], second]);
    }
    Ok(())
}

/// However an entry is written, and from whichever queue, the next launch sees it.
fn writes_show(trial: &mut Trial) -> Check {
    let (device, other) = (&trial.device, trial.device.fork()?);
    let (nearest, mut table) = (device.sampler(&SamplerDesc::nearest())?, device.table(Shape::D2, 2)?);
    let (texture, chain) =
        (plain(device, 2, 1.0)?, device.mip_chain(&TextureDesc::d2(2, 2, R32), Levels::Full)?);
    table.set(0, &texture, &nearest)?;
    table.set(1, &chain, &nearest)?;
    let expect = |on: &Subject, in_texture: f32, in_last_level: f32| -> Check {
        ensure_eq!(look(on, &table, &[0, 1])?, [[in_texture, 1.0, 2.0, 1.0], [in_last_level, 1.0, 2.0, 2.0]]);
        Ok(())
    };
    expect(device, 1.0, 0.0)?;
    texture.write(&[2f32; 4])?;
    chain.level(1)?.fill(3f32)?;
    expect(device, 2.0, 3.0)?;
    device.copy(&texture, &chain.level(0)?)?;
    chain.generate(MipFilter::Box)?;
    expect(device, 2.0, 2.0)?;
    let kernel = Kernel::builder("four").output("to").body("tx_store(to, tx_id, 4.0f);").build()?;
    run(other.launch(&kernel).output("to", &texture), texture.extent())?;
    expect(device, 4.0, 2.0)?;
    texture.region(Region::at([1, 1, 0]))?.fill(5f32)?;
    expect(&other, 5.0, 2.0)
}

fn errors(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let (linear, mut table) = (device.sampler(&SamplerDesc::linear())?, device.table(Shape::D2, 4)?);
    let chain = device.mip_chain(&TextureDesc::d2(4, 4, R32), Levels::Full)?;
    expect_refusal(device.table(Shape::D2, 0), "slots 0")?;
    expect_refusal(device.table(Shape::D2, Table::MAX_SLOTS + 1), "slots 524289")?;
    expect_refusal(table.set(4, &chain, &linear), "slot 4")?;
    expect_refusal(table.set(0, &device.texture(&TextureDesc::d1(4, R32))?, &linear), "is not the table's")?;

    table.set(3, &chain, &linear)?;
    let (kernel, level) =
        (Kernel::builder("feed_back").table("images").output("to").build()?, chain.level(1)?);
    let launch = device.launch(&kernel).table("images", &table).output("to", &level);
    expect_refusal(run(launch, level.extent()), "which \"images\" uses too")
}
