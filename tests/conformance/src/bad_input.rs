//! Bad input gets an error that can be matched, and harms neither the device nor queued work.

use anygpu::{
    Args, ArgumentProblem, CompileErrorKind, Device, Error, Grid, Kernel, Limit, Result, Untyped,
};

use crate::check::{Checked, Stop, during, ensure, noise, same};

cases! { Case:
    unknown_or_absent_device,
    argument_count,
    argument_type,
    argument_access,
    argument_size,
    argument_names,
    mismatched_copy_lengths,
    view_out_of_range,
    tebibyte_allocation,
    binding_over_the_limit,
    uniform_over_the_limit,
    workgroup_of_4096,
    too_much_workgroup_memory,
    grid_past_32_bits,
    invalid_wgsl,
    divergent_barrier,
    too_much_local_memory,
}

const ADD: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<uniform> amount: u32;
    @compute @workgroup_size(64)
    fn add(@builtin(global_invocation_id) id: vec3u) { data[id.x] += amount; }";

/// Checks that `attempt` fails as `is_expected` says, between two launches that must both count.
pub(crate) fn refuses<T>(
    device: &Device,
    attempt: impl FnOnce() -> Result<T>,
    is_expected: impl FnOnce(&Error) -> bool,
) -> Checked {
    let (kernel, start) = (Kernel::wgsl(ADD)?, noise::<u32>(1, 1000));
    let mut data = device.upload(&start)?;
    device.launch(&kernel, Grid::threads(start.len()), (&mut data, 5u32))?;
    let error = attempt().err().ok_or_else(|| Stop::Failed("it was accepted".into()))?;
    ensure(is_expected(&error), format_args!("it was refused for another reason: {error}"))?;
    during("after the error", || {
        device.launch(&kernel, Grid::threads(start.len()), (&mut data, 7u32))?;
        device.synchronize()?;
        same(&data.to_vec()?, &start.iter().map(|it| it.wrapping_add(12)).collect::<Vec<_>>())
    })
}

/// `refuses`, with the error given as a pattern.
macro_rules! refused {
    ($device:expr, $attempt:expr, $error:pat $(if $guard:expr)?) => {
        $crate::check::during(stringify!($attempt), || {
            $crate::bad_input::refuses($device, || $attempt, |error| matches!(error, $error $(if $guard)?))
        })
    };
}

pub(crate) use refused;

const ONE: Grid = Grid::groups(1);

fn unknown_or_absent_device(device: &Device) -> Checked {
    let beyond = device.id().kind().device(u32::MAX);
    refused!(device, "abacus:0".parse().and_then(Device::open), Error::UnknownDevice { .. })?;
    refused!(device, Device::open(beyond), Error::NoSuchDevice { device, .. } if *device == beyond)
}

fn argument_count(device: &Device) -> Checked {
    let (kernel, mut data) = (Kernel::wgsl(ADD)?, device.upload(&[1u32])?);
    refused!(
        device,
        device.launch(&kernel, ONE, (&mut data,)),
        Error::ArgumentCount { expected: 2, given: 1, .. }
    )?;
    refused!(
        device,
        device.launch(&kernel, ONE, (&mut data, 1u32, 1u32)),
        Error::ArgumentCount { expected: 2, given: 3, .. }
    )?;
    same(&data.to_vec()?, &[1])
}

fn argument_type(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(ADD)?;
    let (mut right, mut wrong) = (device.upload(&[1u32])?, device.upload(&[1f32])?);
    refused!(
        device,
        device.launch(&kernel, ONE, (&mut wrong, 1u32)),
        Error::Argument { kernel, argument, problem: ArgumentProblem::Type { .. }, .. }
            if kernel == "add" && argument == "data"
    )?;
    refused!(
        device,
        device.launch(&kernel, ONE, (&mut right, 1i32)),
        Error::Argument { argument, problem: ArgumentProblem::Type { .. }, .. }
            if argument == "amount"
    )?;
    same(&right.to_vec()?, &[1])?;
    same(&wrong.to_vec()?, &[1.0])
}

fn argument_access(device: &Device) -> Checked {
    let (kernel, data) = (Kernel::wgsl(ADD)?, device.upload(&[1u32])?);
    refused!(
        device,
        device.launch(&kernel, ONE, (&data, 1u32)),
        Error::Argument { problem: ArgumentProblem::Access { .. }, .. }
    )?;
    refused!(
        device,
        device.launch(&kernel, ONE, (1u32, 1u32)),
        Error::Argument { problem: ArgumentProblem::Access { .. }, .. }
    )?;
    same(&data.to_vec()?, &[1])
}

fn argument_size(device: &Device) -> Checked {
    let (kernel, mut data) = (Kernel::wgsl(ADD)?, device.upload(&[1u32])?);
    let short = device.zeros::<u8>(3)?;
    refused!(
        device,
        device.launch(&kernel, ONE, (&mut data, Untyped(&short))),
        Error::Argument { problem: ArgumentProblem::Size { expected: 4, given: 3, .. }, .. }
    )
}

fn argument_names(device: &Device) -> Checked {
    let (kernel, mut data) = (Kernel::wgsl(ADD)?, device.upload(&[1u32])?);
    refused!(
        device,
        device.launch(&kernel, ONE, Args::new().named("data", &mut data).named("mount", 1u32)),
        Error::Argument { problem: ArgumentProblem::Unknown { .. }, .. }
    )?;
    refused!(
        device,
        device.launch(&kernel, ONE, Args::new().named("data", &mut data)),
        Error::Argument { argument, problem: ArgumentProblem::Missing, .. } if argument == "amount"
    )
}

fn mismatched_copy_lengths(device: &Device) -> Checked {
    let (mut two, three) = (device.upload(&[1u8, 2])?, device.zeros::<u8>(3)?);
    refused!(
        device,
        two.copy_from(&three),
        Error::LengthMismatch { source_len: 3, target_len: 2, .. }
    )?;
    refused!(device, two.copy_from_slice(&[0]), Error::LengthMismatch { source_len: 1, .. })?;
    refused!(device, two.copy_to_slice(&mut [0; 5]), Error::LengthMismatch { target_len: 5, .. })?;
    same(&two.to_vec()?, &[1, 2])
}

fn view_out_of_range(device: &Device) -> Checked {
    let mut data = device.zeros::<u32>(4)?;
    refused!(device, data.slice(2..5), Error::OutOfRange { end: 5, len: 4, .. })?;
    refused!(device, data.split_at_mut(5).map(drop), Error::OutOfRange { len: 4, .. })
}

fn tebibyte_allocation(device: &Device) -> Checked {
    const TIB: u64 = 1 << 40;
    if device.info().memory_bytes.is_some_and(|bytes| bytes >= TIB) {
        return Err(Stop::Skipped("the device has that much memory".into()));
    }
    refused!(
        device,
        device.zeros::<[u64; 1 << 10]>(1 << 27),
        Error::OutOfMemory { requested: Some(TIB), .. }
    )?;
    refused!(device, device.zeros::<u64>(usize::MAX), Error::OutOfMemory { .. })
}

fn binding_over_the_limit(device: &Device) -> Checked {
    let limits = device.info().limits;
    let max_len = limits.max_binding_bytes / 4;
    if max_len.saturating_add(100) > limits.max_buffer_bytes.min(512 << 20) / 4 {
        return Err(Stop::Skipped("no buffer of a modest size is larger than a binding".into()));
    }
    let (kernel, max_len) = (Kernel::wgsl(ADD)?, max_len as usize);
    let mut data = device.zeros::<u32>(max_len + 100)?;
    refused!(
        device,
        device.launch(&kernel, ONE, (data.slice_mut(..=max_len)?, 1u32)),
        Error::Limit { limit: Limit::BindingBytes(name), .. } if name == "data"
    )?;
    during("a view of exactly the limit, at an odd offset", || {
        device.launch(&kernel, ONE, (data.slice_mut(1..=max_len)?, 1u32))?;
        same(&data.slice(..66)?.to_vec()?, &[&[0][..], &[1; 64], &[0]].concat())
    })
}

fn uniform_over_the_limit(device: &Device) -> Checked {
    let rows = device.info().limits.max_uniform_bytes / 16 + 1;
    if rows > 1 << 24 {
        return Err(Stop::Skipped("no type of a modest size is larger than a uniform".into()));
    }
    let kernel = Kernel::wgsl(&format!(
        "@group(0) @binding(0) var<storage, read_write> first: vec4u;
         @group(0) @binding(1) var<uniform> table: array<vec4u, {rows}>;
         @compute @workgroup_size(1) fn main() {{ first = table[0]; }}"
    ))?;
    refused!(device, device.prepare(&kernel), Error::Limit { limit: Limit::BindingBytes(_), .. })
}

fn workgroup_of_4096(device: &Device) -> Checked {
    ["4096", "16, 16, 16"].into_iter().try_for_each(|size| {
        let kernel = Kernel::wgsl(&format!("@compute @workgroup_size({size}) fn main() {{}}"))?;
        refused!(
            device,
            device.launch(&kernel, ONE, ()),
            Error::Limit { limit: Limit::WorkgroupInvocations, requested: 4096, .. }
        )
    })
}

fn too_much_workgroup_memory(device: &Device) -> Checked {
    let words = device.info().limits.max_workgroup_bytes / 4 + 1;
    let kernel = Kernel::wgsl(&format!(
        "var<workgroup> tile: array<u32, {words}>;
         @compute @workgroup_size(1) fn main() {{ tile[0] = 1u; }}"
    ))?;
    refused!(
        device,
        device.launch(&kernel, ONE, ()),
        Error::Limit { limit: Limit::WorkgroupBytes, .. }
    )
}

fn grid_past_32_bits(device: &Device) -> Checked {
    let (kernel, mut data) = (Kernel::wgsl(ADD)?, device.upload(&[1u32])?);
    refused!(
        device,
        device.launch(&kernel, Grid::groups((1 << 26) + 1), (&mut data, 1u32)),
        Error::Limit { limit: Limit::GridGroups(0), .. }
    )?;
    same(&data.to_vec()?, &[1])
}

/// `body` starts on line 3.
fn refuses_body(device: &Device, body: &str, kind: CompileErrorKind, line: Option<u32>) -> Checked {
    let source = format!(
        "@compute @workgroup_size(8)
         fn main(@builtin(local_invocation_index) t: u32) {{
             {body}
         }}"
    );
    refused!(
        device,
        Kernel::wgsl(&source).and_then(|kernel| device.prepare(&kernel)),
        Error::Compile(error) if error.kind() == kind && (line.is_none() || error.line() == line)
    )
}

fn invalid_wgsl(device: &Device) -> Checked {
    refuses_body(device, "let x = 1;\nlet y = z;", CompileErrorKind::Invalid, Some(4))
}

fn divergent_barrier(device: &Device) -> Checked {
    let bodies = [
        "if t < 4u { workgroupBarrier(); }",
        "if t == 0u { return; } workgroupBarrier();",
        "for (var i = 0u; i < t; i++) { workgroupBarrier(); }",
    ];
    bodies.into_iter().try_for_each(|body| {
        during(body, || refuses_body(device, body, CompileErrorKind::DivergentBarrier, Some(3)))
    })
}

fn too_much_local_memory(device: &Device) -> Checked {
    refuses_body(
        device,
        "var big: array<u32, 200000000>; big[t] = t;",
        CompileErrorKind::Limit,
        None,
    )
}
