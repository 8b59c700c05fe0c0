//! The modules of the package `anygpu`, which every kernel can import.
//!
//! A function of one is linked as `anygpu_MODULE_FUNCTION`, unless the kernel has that name itself.

/// The package's name.
pub(crate) const PACKAGE: &str = "anygpu";

/// Each module's name and source.
pub(crate) const BUILT_IN: &[(&str, &str)] = &[
    ("debug", include_str!("debug.wesl")),
    ("math", include_str!("math.wesl")),
    ("random", include_str!("random.wesl")),
    ("workgroup", include_str!("workgroup.wesl")),
];
