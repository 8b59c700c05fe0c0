//! The command line of `anygpu run`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anygpu::Grid;

use crate::kernel::{KernelOptions, assignment};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("grid").args(["groups", "threads"]).required(true))]
pub(crate) struct Options {
    #[command(flatten)]
    pub(super) kernel: KernelOptions,

    /// Where to run, such as cpu:0 [default: the best device]
    #[arg(long, value_name = "D")]
    pub(super) device: Option<String>,

    /// How many workgroups to run
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = extents)]
    groups: Option<[usize; 3]>,

    /// How many invocations to run, rounded up to whole workgroups
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = extents)]
    threads: Option<[usize; 3]>,

    /// Give NAME, or NAME.FIELD, one of: FILE.npy, FILE.bin, zeros:COUNT, VALUE[,VALUE…]
    #[arg(long = "arg", value_name = "NAME=SOURCE", value_parser = assignment)]
    pub(super) arguments: Vec<(String, String)>,

    /// Write NAME, as it is after the first launch, to FILE.npy or FILE.bin
    #[arg(long = "save", value_name = "NAME=FILE", value_parser = saved_file)]
    pub(super) saves: Vec<(String, DataFile)>,

    /// Show NAME, as it is after the first launch
    #[arg(long = "print", value_name = "NAME")]
    pub(super) prints: Vec<String>,

    /// Launch N more times, timing each from submission to completion
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) repeat: u32,

    /// Fail, and write nothing, if a launch takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub(super) timeout: Option<Duration>,

    /// Print one JSON value instead of text
    #[arg(long)]
    pub(super) json: bool,
}

impl Options {
    pub(super) fn grid(&self) -> Grid {
        match (self.groups, self.threads) {
            (Some([x, y, z]), _) => Grid::groups_3d(x, y, z),
            (_, Some([x, y, z])) => Grid::threads_3d(x, y, z),
            (None, None) => unreachable!("clap requires one of the two"),
        }
    }
}

/// A file, in the format that its extension names.
#[derive(Clone)]
pub(super) enum DataFile {
    Npy(PathBuf),
    Bin(PathBuf),
}

impl DataFile {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "npy" => Some(Self::Npy(name.into())),
            "bin" => Some(Self::Bin(name.into())),
            _ => None,
        }
    }

    pub(super) fn path(&self) -> &Path {
        let (Self::Npy(path) | Self::Bin(path)) = self;
        path
    }
}

fn extents(text: &str) -> Result<[usize; 3], String> {
    let mut extents = [1; 3];
    for (axis, count) in text.split(',').enumerate() {
        let extent = extents.get_mut(axis).ok_or("a grid has at most three axes")?;
        *extent = count.trim().parse().map_err(|why| format!("`{count}` is no count: {why}"))?;
    }
    Ok(extents)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.trim().parse().ok().filter(|&it: &f64| it > 0.0 && it.is_finite());
    let number = number.ok_or("expected a number of seconds above zero")?;
    Duration::try_from_secs_f64(number).map_err(|_| "that is too long a time")
}

fn saved_file(text: &str) -> Result<(String, DataFile), &'static str> {
    let (name, file) = assignment(text)?;
    Ok((name, DataFile::named(&file).ok_or("the file's name must end in `.npy` or `.bin`")?))
}
