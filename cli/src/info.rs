//! `texelle info`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use texelle::Encoding;
use texelle::files::{Alpha, Header, Space};

use crate::files::Input;
use crate::terminal::print;
use crate::values::{Statistics, tally};

/// Tell what a file holds
#[derive(Args)]
#[command(after_help = "Examples:
  texelle info sky.ktx2
  texelle info head.nii.gz --stats --json
  texelle info scan.raw --raw 256x256x128:r16uint")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// Decode the texels, and add the least, greatest and mean finite value of each channel
    #[arg(long)]
    stats: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut source = self.input.open_to_describe(self.stats)?;
        let header = source.reader.header().clone();
        let mut facts = facts(&header);
        if self.stats {
            let mut channels = Vec::new();
            for index in 0..header.frames {
                tally(&source.take(index)?, &mut channels)?;
            }
            let each = |value: fn(&Statistics) -> f64| channels.iter().map(value).collect();
            facts.push(("min", each(|channel| channel.min)));
            facts.push(("max", each(|channel| channel.max)));
            facts.push(("mean", each(|channel| channel.sum / channel.count as f64)));
        }
        if self.json {
            facts.push(("notes", json!(source.reader.notes())));
            return print(format_args!("{:#}", Value::from_iter(facts)));
        }
        for (name, value) in facts {
            let value = if name == "size" { header.extent.to_string() } else { plain(&value) };
            print(format_args!("{name:12}{value}"))?;
        }
        Ok(())
    }
}

fn facts(header: &Header) -> Vec<(&'static str, Value)> {
    let (axes, metadata) = (header.shape.dimensions(), &header.metadata);
    let mut facts = vec![
        ("shape", json!(header.shape.name())),
        ("size", json!(header.extent.to_array()[..axes])),
        ("layers", json!(header.layers)),
        ("levels", json!(header.levels)),
        ("frames", json!(header.frames)),
        ("format", json!(header.texel.to_string())),
        ("channels", json!(header.texel.channels())),
        ("bytes", json!(header.frame_bytes().saturating_mul(header.frames))),
    ];
    if let Some(time) = &header.time_step {
        facts.push(("time_step", json!(time.step)));
        facts.extend(time.unit.as_ref().map(|unit| ("time_unit", json!(unit))));
    }
    let srgb = header.has_hidden_curve() || header.texel.encoding() == Encoding::Srgb;
    let colours = if metadata.profile.is_some() { Some("ICC profile") } else { srgb.then_some("sRGB") };
    facts.extend(colours.map(|colours| ("colours", json!(colours))));
    facts.extend(
        (metadata.alpha != Alpha::None)
            .then(|| ("alpha", json!(format!("{:?}", metadata.alpha).to_lowercase()))),
    );
    facts.extend(metadata.labels.then_some(("labels", json!(true))));
    if let Some(geometry) = &header.geometry {
        facts.push(("spacing", json!(geometry.spacing()[..axes])));
        facts.extend(geometry.unit.as_ref().map(|unit| ("unit", json!(unit))));
        if geometry.space != Space::Grid {
            facts.push(("space", json!(geometry.space.name())));
            facts.push(("origin", json!(geometry.origin)));
            facts.push(("directions", json!(geometry.directions[..axes])));
        }
    }
    facts
}

/// A fact as people write it.
fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.escape_debug().to_string(),
        Value::Number(number) if number.is_f64() => match number.as_f64().unwrap_or_default() as f32 {
            0.0 => "0".into(),
            usual if (1e-5..1e10).contains(&usual.abs()) => usual.to_string(),
            extreme => format!("{extreme:e}"),
        },
        Value::Array(items) => {
            let item =
                |item: &Value| if item.is_array() { format!("({})", plain(item)) } else { plain(item) };
            items.iter().map(item).collect::<Vec<_>>().join(", ")
        }
        Value::Null => "none".into(),
        other => other.to_string(),
    }
}
