//! `texelle info`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use texelle::files::{HostTexture, Space};

use crate::files::Input;
use crate::terminal::print;
use crate::values::{Statistics, statistics};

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
    /// Add the least, greatest and mean finite value of each channel
    #[arg(long)]
    stats: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let texture = self.input.read()?;
        let mut facts = facts(&texture)?;
        if self.stats {
            let channels = statistics(&texture)?;
            let each = |value: fn(&Statistics) -> f64| channels.iter().map(value).collect();
            facts.push(("min", each(|channel| channel.min.into())));
            facts.push(("max", each(|channel| channel.max.into())));
            facts.push(("mean", each(|channel| channel.sum / channel.count as f64)));
        }
        if self.json {
            facts.push(("notes", json!(texture.notes())));
            return print(format_args!("{:#}", Value::from_iter(facts)));
        }
        for (name, value) in facts {
            let value = if name == "size" { texture.extent().to_string() } else { plain(&value) };
            print(format_args!("{name:12}{value}"))?;
        }
        Ok(())
    }
}

fn facts(texture: &HostTexture) -> Result<Vec<(&'static str, Value)>> {
    let axes = texture.shape().dimensions();
    let levels = (0..texture.levels()).map(|level| Ok(texture.level(level)?.as_bytes().len()));
    let mut facts = vec![
        ("shape", json!(texture.shape().name())),
        ("size", json!(texture.extent().to_array()[..axes])),
        ("layers", json!(texture.layers())),
        ("levels", json!(texture.levels())),
        ("format", json!(texture.format().to_string())),
        ("channels", json!(texture.format().channels())),
        ("bytes", json!(levels.sum::<Result<usize>>()?)),
    ];
    if let Some(geometry) = texture.geometry() {
        facts.push(("spacing", json!(geometry.spacing()[..axes])));
        facts.extend(geometry.unit.as_ref().map(|unit| ("unit", json!(unit))));
        if geometry.space != Space::Grid {
            facts.push(("space", json!(geometry.space.name())));
            facts.push(("origin", json!(geometry.origin)));
            facts.push(("directions", json!(geometry.directions[..axes])));
        }
    }
    Ok(facts)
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
