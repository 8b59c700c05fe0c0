//! The conformance suite's twelve workloads as a vendor's compiler reads them, on each simulator.
//!
//! NVIDIA's compiler writes the PTX, so this checks the interpreter against NVIDIA's reading of
//! the instruction set rather than against anygpu's.

use std::env;

use anygpu::Kernel;
use anygpu_conformance::workloads::{self, NATIVE_SOURCE, Scale};
use anygpu_sim::Driver;

use super::api::Api;
use super::case::on;

pub(super) const NVRTC: &str = "ANYGPU_TEST_NVRTC";

/// The intrinsics for `dp4a` and `redux.sync`. Two lanes of every three take part in a reduction.
const INTRINSICS: &str = r#"extern "C" __global__ void intrinsics(unsigned *out) {
    unsigned t = threadIdx.x, x = (t + 1) * 2654435761u, y = ~x * 40503u, *own = out + 10 * t;
    unsigned members = __ballot_sync(~0u, t % 3);
    own[0] = __dp4a(x, y, t), own[1] = __dp4a((int)x, (int)y, (int)t);
    if (t % 3 == 0) return;
    own[2] = __reduce_add_sync(members, x), own[3] = __reduce_xor_sync(members, x);
    own[4] = __reduce_min_sync(members, x), own[5] = __reduce_max_sync(members, x);
    own[6] = __reduce_min_sync(members, (int)x), own[7] = __reduce_max_sync(members, (int)x);
    unsigned bit = 1u << t % 32;
    own[8] = __reduce_and_sync(members, x | ~bit), own[9] = __reduce_or_sync(members, x & bit);
}"#;

/// Scalars at odd addresses, which the compiler loads and stores in pieces.
const PACKED: &str = r#"struct __attribute__((packed)) Odd { char pad; unsigned word; double real; };
extern "C" __global__ void packed(Odd *odd) { odd->word *= 3, odd->real *= 3; }"#;

pub(super) fn nvrtc_output_is_right() {
    on(Driver::cuda(1).version(13, 3)).run(|| {
        let nvrtc = Api::open(env::var_os(NVRTC).unwrap());
        for option in [c"-arch=compute_75", c"--use_fast_math"] {
            check_all(&nvrtc.compile("nvrtc", NATIVE_SOURCE, option).unwrap());
        }
        check_intrinsics(&nvrtc.compile("nvrtc", INTRINSICS, c"-arch=compute_80").unwrap());
        check_packed(&nvrtc.compile("nvrtc", PACKED, c"-arch=compute_75").unwrap());
    });
}

pub(super) fn hip_source_is_right() {
    on(Driver::hip(1)).run(|| {
        let hiprtc = Api::rocm("hiprtc");
        check_all(&hiprtc.compile("hiprtc", NATIVE_SOURCE, c"--offload-arch=gfx90a").unwrap());
        check_packed(&hiprtc.compile("hiprtc", PACKED, c"--offload-arch=gfx90a").unwrap());
    });
}

fn check_all(image: &[u8]) {
    let api = Api::ready();
    let module = api.module(image).unwrap();
    for workload in workloads::ALL {
        let problem = (workload.problem)(Scale::Small);
        let output = api.upload(&vec![0u32; problem.output_len]);
        let mut arguments = vec![output];
        arguments.extend(problem.inputs.iter().map(|input| api.upload(input)));
        arguments.extend(problem.parameters.iter().map(|word| *word as usize));

        let function = api.function(module, &format!("k_{}", workload.name));
        let [x, y, _] = Kernel::wgsl(workload.wgsl).unwrap().workgroup_size();
        assert_eq!(api.launch(function, [problem.groups, [x as usize, y as usize]], &arguments), 0);
        if let Err(failure) = problem.check(&api.download(output, problem.output_len)) {
            panic!("{}: {failure}", workload.name);
        }
    }
}

fn check_packed(image: &[u8]) {
    let odd = |word: u32, real: f64| [&[7][..], &word.to_le_bytes(), &real.to_le_bytes()].concat();
    let api = Api::ready();
    let function = api.function(api.module(image).unwrap(), "packed");
    let address = api.upload(&odd(0x1234_5678, 0.1));
    assert_eq!(api.launch(function, [[1, 1], [1, 1]], &[address]), 0);
    assert_eq!(api.download::<u8>(address, 13), odd(0x1234_5678 * 3, 0.1 * 3.0));
}

fn check_intrinsics(image: &[u8]) {
    let x = |t: u32| (t + 1).wrapping_mul(2_654_435_761);
    let results = |t: u32| {
        let dot = |extend: fn(u8) -> i32| {
            let [a, b] = [x(t), (!x(t)).wrapping_mul(40_503)].map(u32::to_le_bytes);
            t.wrapping_add_signed((0..4).map(|at| extend(a[at]) * extend(b[at])).sum())
        };
        let members = || (t & !31..=t | 31).filter(|lane| lane % 3 != 0);
        let (all, bit) = (|| members().map(x), |lane: u32| 1 << (lane % 32));
        let reductions = [
            all().reduce(u32::wrapping_add),
            all().reduce(|a, b| a ^ b),
            all().min(),
            all().max(),
            all().min_by_key(|it| it.cast_signed()),
            all().max_by_key(|it| it.cast_signed()),
            members().map(|lane| x(lane) | !bit(lane)).reduce(|a, b| a & b),
            members().map(|lane| x(lane) & bit(lane)).reduce(|a, b| a | b),
        ];
        let reductions = reductions.map(|it| it.filter(|_| !t.is_multiple_of(3)).unwrap_or(0));
        [dot(i32::from), dot(|byte| byte.cast_signed().into())].into_iter().chain(reductions)
    };
    let (api, expected): (_, Vec<_>) = (Api::ready(), (0..64).flat_map(results).collect());
    let function = api.function(api.module(image).unwrap(), "intrinsics");
    let output = api.upload(&vec![0u32; expected.len()]);
    assert_eq!(api.launch(function, [[1, 1], [64, 1]], &[output]), 0);
    assert_eq!(api.download::<u32>(output, expected.len()), expected);
}
