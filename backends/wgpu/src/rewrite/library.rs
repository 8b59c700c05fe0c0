//! The functions of `library.wgsl`, for the modules that need them.

use std::sync::LazyLock;

use anygpu_compiler::library::Library;
use naga::Module;

/// The parsed library. A test checks that parsing succeeds.
static SOURCE: LazyLock<Module> = LazyLock::new(|| {
    naga::front::wgsl::parse_str(include_str!("library.wgsl")).unwrap_or_default()
});

/// The library, for one module.
pub(super) fn new() -> Library {
    Library::new(&SOURCE)
}

#[cfg(test)]
mod tests {
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    #[test]
    fn every_function_is_valid_in_another_module() {
        assert!(!SOURCE.functions.is_empty(), "it does not parse");
        for (_, original) in SOURCE.functions.iter() {
            let mut module = Module::default();
            new().get(original.name.as_ref().unwrap(), &mut module).unwrap();
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
        }
    }
}
