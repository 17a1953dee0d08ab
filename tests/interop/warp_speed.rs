//! Times Texelle's warp of a cudarc program's own frame against that program's hand-written kernel.

mod warp;

use std::error::Error;
use std::time::Instant;

use warp::{Engine, capture};

const WARPS: u32 = 200;

fn main() -> Result<(), Box<dyn Error>> {
    let mut engine = Engine::new()?;
    let (stream, mut medians) = (engine.stream.clone(), Vec::new());
    for (name, warp) in [("by hand", Engine::by_hand as fn(&mut _) -> _), ("Texelle", Engine::by_texelle)] {
        warp(&mut engine)?;
        let graph = capture(&stream, || (0..WARPS).try_for_each(|_| warp(&mut engine)))?;
        let replay = |_| {
            let start = Instant::now();
            graph.launch().and_then(|()| stream.synchronize()).map(|()| start.elapsed() / WARPS)
        };
        let mut times = (0..21).map(replay).collect::<Result<Vec<_>, _>>()?;
        times.sort();
        println!("{name}: {:.1?} a warp", times[10]);
        medians.push(times[10]);
    }
    println!("Texelle runs at {:.2} of the hand-written kernel", medians[0].div_duration_f64(medians[1]));
    Ok(())
}
