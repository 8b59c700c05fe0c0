//! What a backend outside anygpu can do with the public form of a kernel.

use anygpu::hal::Program;
use anygpu::hal::naga::back::spv;
use anygpu::hal::naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use anygpu::hal::naga::{AddressSpace, StorageAccess};
use anygpu::{Feature, ParameterKind};
use libtest_mimic::Failed;

fn to_spirv(program: &Program) -> Result<Vec<u32>, spv::Error> {
    let bounds_check_policies = BoundsCheckPolicies {
        index: BoundsCheckPolicy::Restrict,
        // Vulkan's `robustBufferAccess2` checks these.
        buffer: BoundsCheckPolicy::Unchecked,
        ..Default::default()
    };
    let options =
        spv::Options { lang_version: (1, 3), bounds_check_policies, ..Default::default() };
    let (module, info) = program.module();
    spv::write_vec(module, info, &options, None)
}

/// naga's writer panics on some uses of 16-bit and 64-bit integers and of pointer parameters.
fn suits_the_writer(program: &Program) -> bool {
    let (module, _) = program.module();
    let mut arguments = module.functions.iter().flat_map(|(_, function)| &function.arguments);
    !program.features().iter().any(|it| matches!(it, Feature::I16 | Feature::I64))
        && arguments.all(|it| module.types[it.ty].inner.pointer_space().is_none())
}

pub(crate) fn naga_writes_each(programs: &[Program]) -> Result<(), Failed> {
    for program in programs.iter().filter(|it| suits_the_writer(it)) {
        let written = anygpu_compiler::on_large_stack(|| to_spirv(program))?;
        let words = written.map_err(|error| format!("{error}, in:\n{}", program.wgsl()))?;
        assert_eq!(words[0], 0x0723_0203, "it lacks SPIR-V's magic number");
    }
    Ok(())
}

pub(crate) fn each_parameter_has_its_variable(programs: &[Program]) -> Result<(), Failed> {
    for program in programs {
        let ((module, _), variables) = (program.module(), program.variables());
        assert!(module.entry_points.len() == 1 && module.overrides.is_empty());
        assert_eq!(variables.len(), program.parameters().len());
        for (parameter, variable) in program.parameters().iter().zip(variables) {
            let variable = &module.global_variables[variable];
            let is_written = matches!(variable.space,
                AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
            assert_eq!(variable.name.as_deref(), Some(parameter.name()));
            assert_eq!(is_written, parameter.kind() == ParameterKind::ReadWrite);
        }
    }
    Ok(())
}
