//! From Cranelift's IR to x86-64 with 256-bit vectors, which Cranelift itself cannot compile.
//!
//! It takes only what `emit` writes for a kernel of 32-bit values. That includes three things
//! that Cranelift's verifier would refuse: shifts and unsigned division by a vector, and a shuffle
//! that acts on each half of one.
//!
//! `select` picks instructions on values, `tidy` drops those that nothing needs, `allocate` gives
//! values registers in one walk over the code, and `assembler` encodes the result.

mod allocate;
mod assembler;
mod lifetimes;
mod machine;
mod opcode;
mod select;
mod tidy;

use cranelift_codegen::ir::MemFlagsData;
use cranelift_codegen::{Context, settings};

pub(crate) use assembler::ALIGNMENT;

/// Marks a store of a vector, aligned to its size, that should not go through the cache.
pub(crate) const STREAMING: MemFlagsData = MemFlagsData::trusted();

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        /// Whether this processor has every instruction that is used here.
        pub(crate) fn is_supported() -> bool {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt")
        }
    } else {
        pub(crate) fn is_supported() -> bool {
            false
        }
    }
}

/// The bytes of a System V function and the size of its frame, or the text of an instruction that
/// is not known here.
pub(crate) fn compile(context: &mut Context) -> Result<(Vec<u8>, u32), String> {
    let mut flags = settings::builder();
    settings::Configurable::set(&mut flags, "enable_verifier", "false")
        .map_err(|it| it.to_string())?;
    let flags = settings::Flags::new(flags);
    context.flowgraph();
    context.eliminate_unreachable_code(&flags).map_err(|it| it.to_string())?;
    context.remove_constant_phis(&flags).map_err(|it| it.to_string())?;
    context.func.dfg.resolve_all_aliases();

    let mut function = select::select(&context.func)?;
    tidy::tidy(&mut function);
    Ok(allocate::allocate(&function))
}
