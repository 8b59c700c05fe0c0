//! `anygpu bench`

mod portable;
mod race;
mod raw;
mod report;
mod side;

use anygpu::{Device, DeviceClass};
use anygpu_conformance::workloads::{self, Scale};
use anyhow::Result;

use crate::{devices, output};
use portable::Portable;
use race::Race;
use report::Report;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The device to measure [default: the best]
    #[arg(long, value_name = "D")]
    device: Option<String>,

    /// Use tiny sizes, which check the answers quickly but time nothing well
    #[arg(long)]
    small: bool,

    /// Print one JSON value instead of text
    #[arg(long)]
    json: bool,
}

pub(crate) fn main(options: &Options) -> Result<()> {
    let device = match &options.device {
        Some(name) => Device::open(name.parse()?)?,
        None => Device::best()?,
    };
    output::note(format_args!("measuring {} ({})", device.id(), device.info().name));
    let report = measure(&device, options.small)?;
    if options.json {
        return output::json(&report);
    }
    output::text(|out| {
        writeln!(out, "anygpu {}, over {}", report.version, device.info().driver)?;
        devices::write_row(out, device.id(), device.info())?;
        report.write(out)
    })
}

fn measure(device: &Device, wants_small: bool) -> Result<Report> {
    let info = device.info();
    // No driver has a flag for it, so a simulator can only say so in its cards' names.
    let simulated = info.name.to_lowercase().contains("simulated");
    let small = wants_small || simulated || device.id().kind() == anygpu::DeviceKind::CHECK;
    let notes = [
        (simulated, "This device is SIMULATED. Its times say nothing about any hardware."),
        (info.class == DeviceClass::Software, "This device is software, and not a GPU."),
        (small, "Sizes are small, and too small to time well."),
        (cfg!(debug_assertions), "This is a debug build, which is many times slower."),
    ];

    let peer = raw::open(device);
    let scale = if small { Scale::Small } else { Scale::Full };
    let race = Race { ours: &Portable(device.clone()), peer: &peer, scale };
    let (copies, launches) = (race.copies()?, race.launches()?);
    let workloads =
        workloads::ALL.iter().map(|it| race.workload(it)).collect::<Result<Vec<_>>>()?;
    Ok(Report {
        version: env!("CARGO_PKG_VERSION"),
        device: devices::to_json(device.id(), info),
        simulated,
        small,
        peer: peer.as_ref().ok().map(|peer| peer.name()),
        notes: notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect(),
        copies,
        launches,
        geometric_mean: report::geometric_mean(&workloads),
        workloads,
    })
}
