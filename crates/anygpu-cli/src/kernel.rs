//! The options that say which kernel a command is about.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anygpu::{Kernel, OverrideValue};
use anygpu_compiler::{Options, Program};
use anyhow::{Result, ensure};

use crate::source;

#[derive(clap::Args)]
pub(crate) struct KernelOptions {
    /// The kernel's source
    #[arg(value_name = "FILE.wgsl")]
    file: PathBuf,

    /// The entry point, where the file has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,

    /// Give an override a number, true or false
    #[arg(long = "set", value_name = "OVERRIDE=VALUE", value_parser = override_value)]
    overrides: Vec<(String, OverrideValue)>,

    /// Keep floats only to WGSL's own tolerances, which is faster on a GPU
    #[arg(long)]
    fast_math: bool,
}

impl KernelOptions {
    pub(crate) fn read_source(&self) -> Result<String> {
        source::read(&self.file)
    }

    /// Builds the kernel through the library, so that it can be launched.
    pub(crate) fn kernel(&self, source: &str) -> Result<Kernel> {
        let mut builder = Kernel::builder(source)
            .label(self.file.display().to_string())
            .fast_math(self.fast_math);
        if let Some(entry) = &self.entry {
            builder = builder.entry_point(entry);
        }
        let overrides = self.overrides()?.into_iter();
        let builder = overrides.fold(builder, |builder, (name, value)| builder.set(name, value));
        builder.build().map_err(source::blame_encoding)
    }

    /// Builds the kernel with the compiler alone, to generate a vendor's code without a device.
    pub(crate) fn program(&self, source: &str, unchecked: bool) -> Result<Program> {
        let (label, entry_point) = (Some(self.file.display().to_string()), self.entry.clone());
        let options = Options {
            label,
            entry_point,
            overrides: self.overrides()?,
            unchecked,
            fast_math: self.fast_math,
            ..Options::default()
        };
        Program::new(source, options).map_err(source::blame_encoding)
    }

    fn overrides(&self) -> Result<BTreeMap<String, OverrideValue>> {
        let mut values = BTreeMap::new();
        for (name, value) in &self.overrides {
            ensure!(
                values.insert(name.clone(), *value).is_none(),
                "override `{name}` is set twice"
            );
        }
        Ok(values)
    }
}

/// Splits an option's `NAME=VALUE`.
pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn override_value(text: &str) -> Result<(String, OverrideValue), &'static str> {
    let (name, value) = assignment(text)?;
    Ok((name, value.parse().map_err(|_| "expected a number, `true` or `false` after `=`")?))
}
