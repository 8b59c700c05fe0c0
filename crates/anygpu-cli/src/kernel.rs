//! The options that say which kernel a command is about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anygpu::{Kernel, KernelBuilder, OverrideValue};
use anygpu_compiler::{OWN_PACKAGE, Options, Program};
use anyhow::{Result, ensure};

use crate::source;

#[derive(clap::Args)]
pub(crate) struct KernelOptions {
    /// The kernel's source, which may import the files beside it
    #[arg(value_name = "FILE.wgsl")]
    file: PathBuf,

    /// The entry point, where the file has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,

    /// Set an override or a flag (n=8, periodic=true), an alias (T=u32) or a function (combine=max)
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, Setting)>,

    /// Let the kernel import NAME::module from the files of a folder
    #[arg(long = "package", value_name = "NAME=FOLDER", value_parser = assignment)]
    packages: Vec<(String, String)>,

    /// Keep floats only to WGSL's own tolerances, which is faster on a GPU
    #[arg(long)]
    fast_math: bool,
}

#[derive(Clone)]
enum Setting {
    Value(OverrideValue),
    /// A type or a function.
    Wgsl(String),
}

impl KernelOptions {
    pub(crate) fn read_source(&self) -> Result<String> {
        source::read(&self.file)
    }

    /// Builds the kernel through the library, so that it can be launched.
    pub(crate) fn kernel(&self, source: &str) -> Result<Kernel> {
        KernelBuilder::with_options(source, self.options(source)?)
            .build()
            .map_err(source::blame_encoding)
    }

    /// Builds the kernel with the compiler alone, to generate a vendor's code without a device.
    pub(crate) fn program(&self, source: &str, unchecked: bool) -> Result<Program> {
        let options = Options { unchecked, ..self.options(source)? };
        Program::new(source, options).map_err(source::blame_encoding)
    }

    fn options(&self, source: &str) -> Result<Options> {
        let mut options = Options {
            label: Some(self.file.display().to_string()),
            entry_point: self.entry.clone(),
            fast_math: self.fast_math,
            ..Options::default()
        };
        let mut names = BTreeSet::new();
        for (name, setting) in self.settings.iter().cloned() {
            ensure!(names.insert(name.clone()), "`{name}` is set twice");
            match setting {
                Setting::Value(value) => drop(options.overrides.insert(name, value)),
                Setting::Wgsl(text) => drop(options.substitutions.insert(name, text)),
            }
        }
        let mut folders = BTreeMap::from([(OWN_PACKAGE.to_owned(), self.file.with_file_name(""))]);
        for (name, folder) in &self.packages {
            ensure!(Path::new(folder).is_dir(), "--package {name}: there is no folder {folder}");
            let is_new = folders.insert(name.clone(), folder.into()).is_none();
            ensure!(is_new, "--package {name}: that package has a folder already");
        }
        // The compiler's error names the file itself.
        let read = |file: &Path| source::read(file).map_err(|error| error.root_cause().to_string());
        options.read_modules(source, &folders, read)?;
        Ok(options)
    }
}

/// Splits an option's `NAME=VALUE`.
pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn setting(text: &str) -> Result<(String, Setting), &'static str> {
    let (name, value) = assignment(text)?;
    match value.parse() {
        Ok(value) => Ok((name, Setting::Value(value))),
        Err(_) if value.starts_with(|first: char| first.is_alphabetic() || first == '_') => {
            Ok((name, Setting::Wgsl(value)))
        }
        Err(_) => Err("expected a number, `true`, `false`, a type or a function after `=`"),
    }
}
