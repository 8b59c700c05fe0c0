//! `anygpu run`: launches a kernel on arguments from files or from the command line.

mod bindings;
mod input;
mod literal;
mod options;
mod packing;
mod place;
mod report;
mod save;
mod watchdog;

use std::time::Instant;

use anygpu::{Args, Device, Grid, Kernel};
use anyhow::{Context, Result};

use crate::output::{self, file::PendingFile};
use bindings::Bindings;
pub(crate) use options::Options;
use place::Place;
use report::Report;
use save::Save;
use watchdog::Watchdog;

pub(crate) fn main(options: &Options) -> Result<()> {
    let source = options.kernel.read_source()?;
    let (kernel, check_seconds) = timed(|| options.kernel.kernel(&source))?;
    let device = open(options.device.as_deref())?;
    let ((), prepare_seconds) = timed(|| Ok(device.prepare(&kernel)?))?;

    let inputs = input::read_all(&kernel, &options.arguments)?;
    let saves = options.saves.iter().map(|(name, file)| {
        Save::plan(&kernel, name, file, &inputs).with_context(|| format!("--save {name}"))
    });
    let saves: Vec<_> = saves.collect::<Result<_>>()?;
    let printed = printed_places(&kernel, &options.prints)?;
    let mut bindings = Bindings::new(&device, &kernel, &inputs)?;
    drop(inputs);
    // Wait here, so that the time of the first launch does not include the uploads and the zeroing.
    device.synchronize()?;

    let grid = options.grid();
    let watchdog = options.timeout.map(|limit| Watchdog::start(device.id(), limit)).transpose()?;
    let launch = |arguments: &mut Args<'_>| match &watchdog {
        Some(watchdog) => watchdog.watch(|| launch(&device, &kernel, grid, arguments)),
        None => launch(&device, &kernel, grid, arguments),
    };
    let first_seconds = launch(&mut bindings.arguments())?;
    let saved = saves.into_iter().map(|save| save.read(&bindings).map(|bytes| (save, bytes)));
    let saved: Vec<_> = saved.collect::<Result<_>>()?;
    let values = printed.into_iter().map(|place| bindings.read(&place).map(|bytes| (place, bytes)));
    let values = values.collect::<Result<_>>()?;

    let mut arguments = bindings.arguments();
    let repeats = (0..options.repeat).map(|_| launch(&mut arguments));
    let median_seconds = median(repeats.collect::<Result<_>>()?).unwrap_or(first_seconds);

    // No file is replaced until every launch has ended and all are written. They may be the next
    // run's inputs, which must not be a mix of old and new.
    let pending: Vec<_> =
        saved.into_iter().map(|(save, bytes)| save.write(bytes)).collect::<Result<_>>()?;
    pending.into_iter().try_for_each(PendingFile::commit)?;
    let report = Report {
        device: device.id().to_string(),
        entry: kernel.name(),
        compile_seconds: check_seconds + prepare_seconds,
        median_seconds,
        repeat: options.repeat,
        values,
    };
    if options.json { output::json(&report) } else { output::text(|out| report.write_text(out)) }
}

fn open(name: Option<&str>) -> Result<Device> {
    let device = match name {
        Some(name) => Device::open(name.parse()?)?,
        None => Device::best()?,
    };
    if let Some(defect) = device.defect() {
        output::note(format_args!("warning: {}: {defect}", device.id()));
    }
    Ok(device)
}

/// The places that `--print` names, without repeats, since they become the keys of a JSON object.
fn printed_places<'k>(kernel: &'k Kernel, names: &[String]) -> Result<Vec<Place<'k>>> {
    let mut places = Vec::new();
    for name in names {
        let place = Place::find(kernel, name).with_context(|| format!("--print {name}"))?;
        if !places.contains(&place) {
            places.push(place);
        }
    }
    Ok(places)
}

/// Launches the kernel, and returns the seconds from submission to completion.
fn launch(device: &Device, kernel: &Kernel, grid: Grid, arguments: &mut Args<'_>) -> Result<f64> {
    let ((), seconds) = timed(|| {
        device.launch(kernel, grid, arguments)?;
        Ok(device.synchronize()?)
    })?;
    Ok(seconds)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

fn median(mut samples: Vec<f64>) -> Option<f64> {
    samples.sort_by(f64::total_cmp);
    let last = samples.len().checked_sub(1)?;
    Some(samples[last / 2].midpoint(samples[last.div_ceil(2)]))
}
