//! The report as one page, with no script and no outside file. Maud escapes all text.

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{DeviceReport, tally};
use crate::Outcome;

/// A device that fails everything would otherwise make a page that no browser opens.
const MOST_FAILURES: usize = 300;

pub fn page(devices: &[DeviceReport]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Texelle conformance" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Texelle conformance" }
                (summary(devices))
                @for device in devices { (findings(device)) }
                (measures(devices))
                (features(devices))
            }
        }
    };
    page.into_string()
}

/// A table with a column for each device.
fn table(devices: &[DeviceReport], rows: Markup) -> Markup {
    html! {
        .scroll { table {
            thead { tr { td {} @for device in devices { th scope="col" { (device.id) small { (device.name) } } } } }
            tbody { (rows) }
        } }
    }
}

fn row(label: &str, devices: &[DeviceReport], cell: impl Fn(&DeviceReport) -> Option<Markup>) -> Markup {
    html! { tr { th scope="row" { (label) } @for device in devices { (cell(device).unwrap_or(html! { td { "–" } })) } } }
}

fn summary(devices: &[DeviceReport]) -> Markup {
    let subjects =
        devices.iter().flat_map(|device| device.subjects().map(|(subject, _)| subject)).sorted().dedup();
    let counts = |cases: &[Outcome]| html! { td.bad[cases.iter().any(|case| case.status.is_failure())] { (tally(cases)) } };
    let rows = html! {
        (row("result", devices, |device| Some(html! {
            @if device.passed() { td.good { strong { "Pass" } } }
            @else if device.skipped_all() { td { strong { "Skipped" } } }
            @else { td.bad { strong { "Fail" } } }
        })))
        (row("driver", devices, |device| Some(html! { td { (device.driver) } })))
        @for subject in subjects {
            (row(subject, devices, |device| device.subjects().find(|found| found.0 == subject).map(|found| counts(found.1))))
        }
        (row("all cases", devices, |device| Some(counts(&device.cases))))
        (row("time", devices, |device| Some(html! { td { (format!("{:.0} s", device.seconds)) } })))
    };
    table(devices, rows)
}

/// Whatever about one device is not a plain pass.
fn findings(device: &DeviceReport) -> Markup {
    let body = html! {
        @if let Some(error) = &device.error { pre { (error) } }
        @for (index, case) in device.failures().enumerate().take(MOST_FAILURES) {
            details open[index == 0] {
                summary { span.tag.bad { (case.status) } " " code { (case.name) } }
                @if let Some(picture) = &case.picture {
                    figure {
                        img alt="The results, the right results, and where they differ" src={ "data:image/png;base64," (picture.0) };
                        figcaption { span { "got" } span { "right" } span { "wrong in red" } }
                    }
                }
                pre { (case.message) }
            }
        }
        @if device.failures().nth(MOST_FAILURES).is_some() { p { "The JSON report has the other failures." } }
        @for (count, reason) in device.skips() { p { span.tag { (count) " skipped" } " " (reason) } }
        @for fault in &device.workarounds { p { span.tag { "worked around" } " " (fault) } }
    };
    html! { @if !body.0.is_empty() { h2 { (device.id) " " small { (device.name) } } (body) } }
}

fn measures(devices: &[DeviceReport]) -> Markup {
    let names =
        devices.iter().flat_map(|device| device.measures().map(|(name, _)| name)).unique().collect_vec();
    html! {
        @if !names.is_empty() {
            h2 { "Measured precision" }
            p { "The worst error in hardware mode between texels of 0 and 1, as −log₂: 8 bits is an error of 1/256." }
            (table(devices, html! {
                @for name in names {
                    (row(name, devices, |device| {
                        device.measures().find(|found| found.0 == name).map(|(_, value)| html! { td { (format!("{value:.1}")) } })
                    }))
                }
            }))
        }
    }
}

fn features(devices: &[DeviceReport]) -> Markup {
    let all = devices
        .iter()
        .flat_map(|device| &device.features)
        .unique_by(|feature| (&feature.group, &feature.name));
    let cell = |device: &DeviceReport, group: &str, name: &str| {
        let feature =
            device.features.iter().find(|feature| feature.group == group && feature.name == name)?;
        Some(
            html! { @if let Some(reason) = &feature.emulated { td.emulated { "emulated" small { (reason) } } } @else { td { "native" } } },
        )
    };
    html! {
        h2 { "Native or emulated" }
        p { "Each row changes one thing from linear sampling of a 2D rgba8unorm texture. Results obey the contract either way." }
        @for (index, group) in all.collect_vec().chunk_by(|a, b| a.group == b.group).enumerate() {
            details open[index == 0] {
                summary { (group[0].group) }
                (table(devices, html! {
                    @for feature in group { (row(&feature.name, devices, |device| cell(device, &feature.group, &feature.name))) }
                }))
            }
        }
    }
}
