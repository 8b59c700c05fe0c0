//! Limits on a kernel's source, the same for every backend.
//!
//! They keep compilation within a bounded stack, time and memory.

/// Bytes of source text, in each module and in all that is linked from them.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Modules in one kernel, counting one more for each that an import makes with `@set`.
pub const MAX_MODULES: usize = 1024;
/// Names in the path of an import.
pub const MAX_PATH_SEGMENTS: usize = 64;
/// Re-exports and `@set`s that lead from a name to its declaration.
pub const MAX_INDIRECTIONS: usize = 64;
/// Brackets of any kind open at once.
pub const MAX_BRACKET_DEPTH: usize = 60;
/// Operators and member accesses chained in one expression.
pub const MAX_EXPRESSION_DEPTH: usize = 2048;
/// Nested statements, counting each `else if` and each call as one level.
pub const MAX_STATEMENT_DEPTH: usize = 512;
/// Arrays and structs nested in one type.
pub const MAX_TYPE_DEPTH: usize = 32;
/// Scalar operations once every call is inlined, and every built-in function is written out.
pub const MAX_INLINED_OPERATIONS: u64 = 250_000;
/// Elements of array and struct constants, counted at each use.
pub const MAX_EXPANDED_CONSTANTS: u64 = 4_000_000;
/// Bytes of the `function` and `private` variables that a kernel declares.
pub const MAX_LOCAL_BYTES: u64 = 64 << 10;
/// Bytes of local memory once calls are inlined and values that are indexed have been copied.
/// AMD's cards allow just under 128 KiB.
pub const MAX_INLINED_LOCAL_BYTES: u64 = 120 << 10;
/// Bytes of the `var<immediate>`.
pub const MAX_IMMEDIATE_BYTES: u64 = 1 << 10;
