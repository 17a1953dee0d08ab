//! The entries of an NRRD header that are carried to the next NRRD file, such as 3D Slicer's names for segments.

use texelle_core::Extent;

#[derive(Clone, Debug, PartialEq)]
pub struct Entries {
    /// The name and the whole line of each.
    pub lines: Vec<(String, String)>,
    /// How many frames the file had.
    pub frames: u64,
    /// Whether frames lay along the fastest axis, as those of diffusion scans often do.
    pub frames_first: bool,
    /// How many channels the file had, and the kind of their axis.
    pub channel_kind: Option<(usize, String)>,
}

impl Entries {
    pub fn names(&self) -> Vec<&str> {
        self.lines.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// The lines that still hold for so many frames.
    pub fn lines_for(&self, frames: u64) -> impl Iterator<Item = &(String, String)> {
        let of_series =
            |name: &str| ["DWMRI_", "modality", "axis "].iter().any(|start| name.starts_with(start));
        // Some readers end a line at a carriage return, and would take what follows for a field.
        self.lines
            .iter()
            .filter(move |(name, line)| (frames == self.frames || !of_series(name)) && !line.contains('\r'))
    }

    /// Slicer shows only the box that it finds recorded for each segment, so that becomes the whole new grid.
    pub fn resampled(&self, extent: Extent) -> Self {
        let ([x, y, z], mut entries) = (extent.to_array().map(|n| n.saturating_sub(1)), self.clone());
        entries.lines.retain(|(name, _)| name != "Segmentation_ReferenceImageExtentOffset");
        for (name, line) in &mut entries.lines {
            if name.starts_with("Segment") && name.ends_with("_Extent") {
                *line = format!("{name}:=0 {x} 0 {y} 0 {z}");
            }
        }
        entries
    }
}
