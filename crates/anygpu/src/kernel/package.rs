//! The WESL modules that a crate exports.

use anygpu_compiler::{ModuleSource, OWN_PACKAGE};

/// WESL modules under one name, which a kernel can import once its builder is
/// [given them](crate::KernelBuilder::package).
///
/// The [`package!`](crate::package!) macro makes one that the `wgsl` attribute can use too.
///
/// ```
/// use anygpu::{Kernel, Package};
///
/// const TILES: Package = Package::new("tiles", &[("sizes.wesl", "const WIDTH = 8;")]);
///
/// let source = "@compute @workgroup_size(tiles::sizes::WIDTH) fn main() {}";
/// assert_eq!(Kernel::builder(source).package(TILES).build()?.workgroup_size(), [8, 1, 1]);
/// # Ok::<(), anygpu::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Package {
    name: &'static str,
    files: &'static [(&'static str, &'static str)],
}

impl Package {
    /// Takes the path and the text of each file. `ops/min.wesl` is the module `NAME::ops::min`, and
    /// `package.wesl` is `NAME` itself. The name `package` makes them the kernel's own modules.
    pub const fn new(name: &'static str, files: &'static [(&'static str, &'static str)]) -> Self {
        Self { name, files }
    }

    /// The first word in the paths of its modules.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The path and the text of each file.
    pub const fn files(&self) -> &'static [(&'static str, &'static str)] {
        self.files
    }

    pub(super) fn modules(self) -> impl Iterator<Item = (String, ModuleSource)> {
        self.files.iter().map(move |&(file, text)| {
            let label = match self.name {
                OWN_PACKAGE => file.to_owned(),
                name => format!("{name}/{file}"),
            };
            (ModuleSource::path(self.name, file), ModuleSource { label, text: text.into() })
        })
    }
}
