//! ICC profiles: which suit a picture, and converting from one to sRGB.

use std::sync::Arc;

use moxcms::{CmsError, ColorProfile, Layout, LocalizableString, ProfileText, TransformOptions};
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Error, Format, Result};

use crate::error::{Step, invalid};
use crate::{Curve, Frame, Scalar};

/// The colour space that a profile's header names: `RGB `, `GRAY` or `CMYK`.
pub fn space(profile: &[u8]) -> &[u8] {
    profile.get(16..20).unwrap_or_default()
}

/// The profile, if it is one for so many channels.
pub fn suited(profile: Option<&[u8]>, channels: usize) -> Option<Arc<[u8]>> {
    let wanted = if channels <= 2 { b"GRAY" } else { b"RGB " };
    profile.filter(|profile| space(profile) == wanted).map(Arc::from)
}

/// A profile with sRGB's primaries, in which light is the code to this power.
pub fn with_gamma(gamma: f32) -> Option<Arc<[u8]>> {
    let (mut profile, curve) = (ColorProfile::new_srgb(), Some(moxcms::curve_from_gamma(gamma)));
    (profile.red_trc, profile.green_trc, profile.blue_trc) = (curve.clone(), curve.clone(), curve);
    let name = LocalizableString::new("en".into(), "US".into(), format!("sRGB primaries, gamma {gamma}"));
    (profile.cicp, profile.description) = (None, Some(ProfileText::Localizable(vec![name])));
    let mut bytes = profile.encode().ok()?;
    // The header's date is that of today, and would make each run's file another.
    bytes.get_mut(24..36)?.copy_from_slice([2025u16, 1, 1, 0, 0, 0].map(u16::to_be_bytes).as_flattened());
    Some(bytes.into())
}

/// The sRGB of inks, where 255 is full ink.
pub fn inks_to_srgb(profile: &[u8], inks: &[u8], colours: &mut [u8]) -> Step<()> {
    let mut convert = || {
        let (profile, options) = (ColorProfile::new_from_slice(profile)?, TransformOptions::default());
        // The crate's layout for four inks is that of RGBA.
        let transform =
            profile.create_transform_8bit(Layout::Rgba, &ColorProfile::new_srgb(), Layout::Rgb, options)?;
        transform.transform(inks, colours)
    };
    convert().map_err(|error| invalid!("its CMYK profile cannot be applied: {error}"))
}

impl Frame {
    /// The same colours in sRGB, without an ICC profile. Those beyond sRGB's gamut are clipped. A frame without a
    /// profile stays as it is.
    ///
    /// It fails if the profile is damaged, or if the texels are not 8- or 16-bit codes.
    pub fn without_profile(&self) -> Result<Self> {
        let Some(profile) = &self.header.metadata.profile else { return Ok(self.clone()) };
        let refuse = |why: &dyn std::fmt::Display| {
            Error::invalid(
                "convert colours to sRGB",
                "the ICC",
                "profile",
                format_args!("cannot be applied: {why}"),
            )
        };
        let picture = self.without_palette()?;
        let (mut header, texel) = (picture.header.clone(), picture.header.texel);
        let plain = |format: Format| Scalar::stored_in(format).is_some() && !format.is_bgra();
        if !matches!(texel.encoding(), Encoding::Unorm | Encoding::Srgb) || !texel.format().is_some_and(plain)
        {
            return Err(refuse(&format_args!("its texels are {texel}")));
        }
        let mut levels = Vec::new();
        for level in &picture.levels {
            let mut colours = zeroed::<u8>(level.len() as u64)?;
            to_srgb(profile, texel.channels(), texel.scalar(), level, &mut colours)
                .map_err(|error| refuse(&error))?;
            levels.push(colours);
        }
        (header.metadata.profile, header.metadata.curve) = (None, Some(Curve::Srgb));
        Self::new(header, levels)
    }
}

fn to_srgb(
    profile: &[u8],
    channels: usize,
    scalar: Scalar,
    from: &[u8],
    to: &mut [u8],
) -> Result<(), CmsError> {
    let (profile, mut srgb) = (ColorProfile::new_from_slice(profile)?, ColorProfile::new_srgb());
    if channels <= 2 {
        let curve = srgb.red_trc;
        srgb = ColorProfile::new_gray_with_gamma(1.0);
        srgb.gray_trc = curve;
    }
    let layout = [Layout::Gray, Layout::GrayAlpha, Layout::Rgb, Layout::Rgba][channels - 1];
    // Fixed point would trade precision for speed.
    let options = TransformOptions { prefer_fixed_point: false, ..TransformOptions::default() };
    if scalar == Scalar::U8 {
        return profile.create_transform_8bit(layout, &srgb, layout, options)?.transform(from, to);
    }
    let transform = profile.create_transform_16bit(layout, &srgb, layout, options)?;
    // Bytes need not be aligned as the crate's numbers must be.
    for (from, to) in from.chunks(channels << 16).zip(to.chunks_mut(channels << 16)) {
        let codes: Vec<u16> = bytemuck::pod_collect_to_vec(from);
        let mut converted = codes.clone();
        transform.transform(&codes, &mut converted)?;
        to.copy_from_slice(bytemuck::cast_slice(&converted));
    }
    Ok(())
}
