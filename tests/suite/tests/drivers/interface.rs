//! What the backends declare of the vendors' interfaces, against the vendors' own declarations.
//!
//! The CUDA backend's own tests compare its declarations with cudarc's.

use std::fmt::Write;
use std::process::Command;
use std::{env, fs};

use anygpu_hip::declarations;
use tempfile::TempDir;

use crate::case::cases;
use crate::need::Need;

cases! {
    once hip_matches_amds_headers needs HipHeaders, Cxx;
    once cuda_matches_nvidias_header needs CudaHeaders, Cxx;
    #[cfg(feature = "hip-linked")]
    once hip_matches_hip_sys;
}

/// Defines `Shape<T>`: what a call depends on in the type `T`.
const SHAPES: &str = "
#include <cstddef>
#include <cstdint>
#include <type_traits>
template <size_t Bytes> struct Integer;
template <class T> struct Pointer;
struct Opaque;
template <class T, class = void> struct ShapeOf { using Is = Opaque; };
template <class T> using Shape = typename ShapeOf<std::remove_cv_t<T>>::Is;
template <class T> struct ShapeOf<T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>>> {
    using Is = Integer<sizeof(T)>;
};
template <class T> struct ShapeOf<T *> { using Is = Pointer<Shape<T>>; };
template <class R, class... A> struct ShapeOf<R(A...)> { using Is = Shape<R> *(Shape<A> *...); };
template <class F> Shape<F> *shape_of(F *);
";

/// Those that `hip-sys` takes. Their sizes are checked with their values.
const ENUMS: [&str; 4] = [
    "::hipFunction_attribute",
    "::hipDeviceAttribute_t",
    "::hipMemcpyKind",
    "::hipPointer_attribute",
];

/// The shape of each parameter of a Rust function type, as [`SHAPES`] spells it.
fn parameter_shapes(function: &str) -> Vec<String> {
    fn shape(ty: &str) -> String {
        match (ty.strip_prefix("*mut ").or_else(|| ty.strip_prefix("*const ")), ty) {
            (Some(pointee), _) => format!("Pointer<{}>", shape(pointee)),
            (_, "i8" | "u8") => "Integer<1>".into(),
            (_, "i32" | "u32") => "Integer<4>".into(),
            (_, "i64" | "u64") => "Integer<8>".into(),
            (_, "usize") => format!("Integer<{}>", size_of::<usize>()),
            _ if ty.ends_with("::Handle") => "Pointer<Opaque>".into(),
            _ if ENUMS.iter().any(|name| ty.ends_with(name)) => "Integer<4>".into(),
            _ if ty.contains("::") || ty == "f32" => "Opaque".into(),
            _ => panic!("`{ty}` has no shape"),
        }
    }
    let list = function.split(['(', ')']).nth(1).unwrap();
    list.split_terminator(", ").map(shape).collect()
}

/// A function's type as HIP declares it, where an address on a card is a pointer.
fn with_pointers(function: &str) -> String {
    function.replace("u64", "*mut core::ffi::c_void")
}

/// The C++ condition that a function has the parameters of a Rust function type.
fn has_prototype((name, ty): (&str, &str)) -> String {
    let parameters: Vec<_> = parameter_shapes(ty).into_iter().map(|it| it + " *").collect();
    let parameters = parameters.join(", ");
    format!("std::is_same_v<decltype(shape_of({name})), Integer<4> *(*)({parameters})>")
}

/// Compiles and runs `checks` after `prelude`. A check is a C++ condition.
fn assert_in_cxx(headers: Need, prelude: &str, checks: impl IntoIterator<Item = String>) {
    let mut source = format!("{prelude}\n#include <cstdio>\nint main() {{\n");
    for check in checks {
        writeln!(source, "if (!({check})) puts({check:?});").unwrap();
    }
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (file, program) = (folder.path().join("check.cpp"), folder.path().join("check"));
    fs::write(&file, source + "}").unwrap();

    let mut compiler = Command::new(env::var("ANYGPU_SIM_CXX").unwrap_or_else(|_| "g++".into()));
    compiler.args(["-std=c++17", "-w", "-D__HIP_PLATFORM_AMD__", "-I"]).arg(headers.path());
    let built = compiler.arg(file).arg("-o").arg(&program).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let run = Command::new(program).output().unwrap();
    assert!(
        run.status.success() && run.stdout.is_empty(),
        "{}",
        String::from_utf8_lossy(&run.stdout)
    );
}

fn hip_matches_amds_headers() {
    let header = Need::HipHeaders.path().join("hip/hip_runtime_api.h");
    // ROCm 5's headers have all but this.
    let has_r0600 = fs::read_to_string(header).unwrap().contains("R0600");
    let functions = declarations::functions().into_iter();
    let functions = functions.filter(|(name, _)| has_r0600 || !name.ends_with("R0600"));
    let prototypes = functions.map(|(name, ty)| has_prototype((name, &with_pointers(ty))));
    let constants = declarations::constants().into_iter();
    let (bytes, offset) = declarations::PROPERTIES_LAYOUT;
    let layout = has_r0600.then(|| {
        let ty = "hipDeviceProp_tR0600";
        format!(
            "sizeof({ty}) == {bytes} && alignof({ty}) <= 8 \
                 && offsetof({ty}, gcnArchName) == {offset}"
        )
    });
    let prelude = format!(
        "#define __HIP_DISABLE_CPP_FUNCTIONS__
         #include <hip/hip_runtime_api.h>
         #include <hip/hiprtc.h>
         {SHAPES}"
    );
    let constants = constants.map(|(name, value)| format!("(intptr_t){name} == {value}"));
    assert_in_cxx(Need::HipHeaders, &prelude, prototypes.chain(constants).chain(layout));
}

fn cuda_matches_nvidias_header() {
    use anygpu_cuda::declarations::{constants, functions};

    let prototypes = functions().into_iter().map(has_prototype);
    let codes = constants().into_iter().map(|(name, code)| format!("{name} == {code}"));
    let prelude = format!("#include <cuda.h>\n{SHAPES}");
    assert_in_cxx(Need::CudaHeaders, &prelude, prototypes.chain(codes));
}

#[cfg(feature = "hip-linked")]
fn hip_matches_hip_sys() {
    use hip_sys::hiprt::hipDeviceAttribute_t::{self, *};
    use hip_sys::hiprt::hipError_t::{self, *};
    use hip_sys::hiprt::{hipEventDisableTiming, hipHostMallocPortable, hipStreamNonBlocking};
    use hip_sys::hiprt::{hipFunction_attribute, hipMemcpyKind, hipPointer_attribute};

    let ours = declarations::functions();
    for (name, theirs) in declarations::linked_functions() {
        let (_, ours) = ours.iter().find(|(it, _)| *it == name).unwrap();
        assert_eq!(parameter_shapes(&with_pointers(ours)), parameter_shapes(theirs), "{name}");
        assert!(theirs.ends_with("::hipError_t"), "{name}");
    }
    assert_eq!([size_of::<hipError_t>(), size_of::<hipDeviceAttribute_t>()], [4, 4]);
    assert_eq!([size_of::<hipMemcpyKind>(), size_of::<hipPointer_attribute>()], [4, 4]);
    assert_eq!(size_of::<hipFunction_attribute>(), 4);

    macro_rules! values {
        ($($name:ident)*) => { [$((stringify!($name), $name as i64)),*] };
    }
    let theirs = values! {
        hipDeviceAttributeIntegrated hipDeviceAttributeWarpSize hipDeviceAttributeMaxThreadsPerBlock
        hipDeviceAttributeMaxBlockDimX hipDeviceAttributeMaxBlockDimY hipDeviceAttributeMaxBlockDimZ
        hipDeviceAttributeMaxGridDimX hipDeviceAttributeMaxGridDimY hipDeviceAttributeMaxGridDimZ
        hipDeviceAttributeMaxSharedMemoryPerBlock
        hipEventDisableTiming hipHostMallocPortable hipStreamNonBlocking
        hipErrorOutOfMemory hipErrorDeinitialized hipErrorNoDevice hipErrorNoBinaryForGpu
        hipErrorNotReady hipErrorIllegalAddress hipErrorLaunchFailure hipErrorECCNotCorrectable
        hipErrorLaunchTimeOut hipErrorAssert
    };
    let ours = declarations::constants();
    theirs.iter().for_each(|constant| assert!(ours.contains(constant), "{constant:?}"));
}
