//! What kernels print, and which call reports a failed assertion.

use anygpu::testing::{Fault, TestDevice};
use anygpu::{Buffer, Device, Error, Feature, Grid, Hazard, Kernel, Limit, Operation, Strided};

use crate::assert_fails;
use crate::child::stderr_of_child;

const ONE: Grid = Grid::groups(1);

/// `body` is on line 5, in workgroups of one.
fn kernel(body: &str) -> Kernel {
    let source = format!(
        "import anygpu::debug::assert;
enable f16, wgpu_f64, wgpu_debug_printf;
@group(0) @binding(0) var<storage, read_write> a: array<u32>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{ _ = a[0];
    {body}
}}"
    );
    Kernel::builder(&source).label("test.wgsl").build().unwrap()
}

/// The checker with every report on, and each device of the host.
fn all_devices() -> impl Iterator<Item = Device> {
    let listed = anygpu::devices().into_iter().map(|(id, _)| Device::open(id).unwrap());
    listed.chain([Device::checker(Hazard::ALL).unwrap()])
}

/// One that no other test waits for.
fn own_device() -> Device {
    TestDevice::new().unwrap().device().clone()
}

fn launch(device: &Device, body: &str, grid: Grid) -> Buffer<u32> {
    let mut a = device.upload(&[7u32]).unwrap();
    device.launch(&kernel(body), grid, (&mut a,)).unwrap();
    a
}

/// Runs `body` on each device that has `features`, and checks what it has printed by the next wait.
fn prints(features: &[Feature], (body, grid): (&str, Grid), check: impl Fn(&str)) {
    const WAITED: &str = "-- waited\n";
    let stderr = stderr_of_child(&[], || {
        for device in all_devices() {
            if features.iter().all(|&it| device.info().features.contains(it)) {
                launch(&device, body, grid).to_vec().unwrap();
                eprint!("{WAITED}");
            }
        }
    });
    if let Some(stderr) = stderr {
        assert!(stderr.matches(WAITED).count() >= 2 && stderr.ends_with(WAITED), "{stderr}");
        // Some drivers write warnings of their own.
        stderr.split_terminator(WAITED).for_each(|it| check(&it[it.find('>').unwrap()..]));
    }
}

#[test]
fn values_are_printed_in_the_order_of_the_calls() {
    let body = r#"let n = a[0];
        debugPrintf("> \"%u\" %-4d|%#06x %d%% %c", n, -i32(n), n, n == 7, 65);
        for (var i = 0u; i < 2; i++) { debugPrintf("%.2v3f %e\n", vec3(f32(n + i) / 4), 1.5); }
        debugPrintf("%v2u, %v2d, %v3g, %f", vec2(n, 1), vec2(-1), vec3(1, 2, 0.5), 2);"#;
    let expected = "> \"7\" -7  |0x0007 1% A
1.75, 1.75, 1.75 1.500000e+00
2.00, 2.00, 2.00 1.500000e+00
7, 1, -1, -1, 1, 2, 0.5, 2.000000\n";
    prints(&[], (body, ONE), |printed| assert_eq!(printed, expected));
}

#[test]
fn wide_and_narrow_values_keep_their_bits() {
    let body = r#"let n = a[0];
        debugPrintf("> %lx %ld %v2lu", u64(n) << 60, -i64(n) << 32, vec2(u64(n), 1lu << 40));
        debugPrintf("%.17g %v2f", f64(n) + 0.1lf, vec2(f16(n), 0.1h));"#;
    let expected = "> 7000000000000000 -30064771072 7, 1099511627776
7.0999999999999996 7.000000, 0.099976\n";
    let features = [Feature::F16, Feature::F64, Feature::I64];
    prints(&features, (body, ONE), |printed| assert_eq!(printed, expected));
}

#[test]
fn output_that_is_cut_has_whole_lines_and_counts_the_rest() {
    let body = r#"debugPrintf("> %v4u %v4u %v4u", id.xxxx, id.xxxx, id.xxxx);"#;
    prints(&[], (body, Grid::groups(5100)), |printed| {
        let (lines, note) = printed.trim_end().rsplit_once('\n').unwrap();
        let mut ids: Vec<_> = lines.lines().map(|it| it.rsplit(' ').next().unwrap()).collect();
        assert!(lines.lines().zip(&ids).all(|(line, id)| line.matches(id).count() == 12));
        ids.sort_unstable();
        ids.dedup();
        assert_eq!(ids.len(), 65_536 / 13);
        assert!(note.contains("was cut") && note.contains(" 59 more"), "{note}");
    });
}

#[test]
fn each_replay_prints_and_closing_the_device_reports_what_no_wait_did() {
    let stderr = stderr_of_child(&[], || {
        let device = own_device();
        let mut a = device.zeros::<u32>(1).unwrap();
        let count = kernel(r#"debugPrintf("%u", a[0]); assert(a[0] != 98); a[0]++;"#);
        let graph = device.capture(|it| it.launch(&count, ONE, (&mut a,))).unwrap();
        (0..100).for_each(|_| device.replay(&graph).unwrap());
    });
    let Some(stderr) = stderr else { return };
    let (printed, failure) = stderr.split_once("anygpu: ").unwrap();
    assert!(printed.lines().eq((0..100).map(|it| it.to_string())), "{printed}");
    assert!(failure.contains("test.wgsl:5:"), "{failure}");
}

#[test]
fn the_manual_shows_what_its_kernel_writes() {
    let stderr = stderr_of_child(&[], || {
        let source = include_str!("manual/debugging.wgsl");
        let kernel = Kernel::builder(source).label("root.wgsl").build().unwrap();
        let device = Device::open("cpu".parse().unwrap()).unwrap();
        let mut x = device.upload(&[0.0f32, 1.0, 2.0, 3.0, 4.0, -5.0, 6.0, 7.0]).unwrap();
        device.launch(&kernel, Grid::threads(8), (&mut x,)).unwrap();
        eprintln!("{}", x.to_vec().unwrap_err());
    });
    let page = include_str!("../../../../docs/debugging.md").replace('\r', "");
    stderr.inspect(|it| assert!(page.contains(&format!("```text\n{it}```")), "{it}"));
}

#[test]
fn the_error_quotes_the_first_failure_and_counts_all() {
    let device = own_device();
    launch(&device, "assert(id.x != a[0]);", Grid::groups(9));
    launch(&device, "assert(false);", Grid::groups(2));
    let error = device.synchronize().unwrap_err();
    assert!(
        matches!(&error, Error::Assertion { file, line: 5, failures: 3, .. } if &**file == "test.wgsl")
    );
    assert!(error.to_string().contains("in invocation (7, 0, 0)"), "{error}");
    device.synchronize().unwrap();
}

#[test]
fn a_wait_reports_only_the_launches_that_it_covers() {
    let device = own_device();
    let (mine, other) = (device.create_stream().unwrap(), device.create_stream().unwrap());
    let (mut a, before) = (mine.zeros::<u32>(1).unwrap(), mine.record().unwrap());
    mine.launch(&kernel("assert(false);"), ONE, (&mut a,)).unwrap();
    let after = mine.record().unwrap();
    other.wait(&after).unwrap();
    other.synchronize().unwrap();
    before.wait().unwrap();
    assert_eq!(launch(&device, "a[0]++;", ONE).to_vec().unwrap(), [8]);

    // A new stream takes over the queue, but not the failure.
    drop(mine);
    device.create_stream().unwrap().synchronize().unwrap();
    assert_fails!(after.is_done(), Error::Assertion { .. });
    after.wait().unwrap();
    assert_fails!(a.to_vec(), Error::Poisoned { .. });
}

#[test]
fn work_goes_on_until_a_failure_is_reported_and_its_results_are_poisoned_too() {
    let device = own_device();
    let (mut a, mut b) = (launch(&device, "assert(false);", ONE), device.zeros::<u32>(3).unwrap());
    let holds = kernel("assert(true); a[0]++;");
    // These are enough for the runtime to read the first log by itself.
    (0..200).for_each(|_| device.launch(&holds, ONE, (&mut a,)).unwrap());
    b.slice_mut(1..2).unwrap().copy_from(&a).unwrap();
    let transfer = device.default_stream().download_async(&a, vec![0]).unwrap();
    a.fill(1).unwrap();

    assert_fails!(device.synchronize(), Error::Assertion { failures: 1, .. });
    assert_fails!(transfer.wait(), Error::Poisoned { .. });
    assert_fails!(b.map(), Error::Poisoned { .. });
    assert_eq!(b.slice(2..).unwrap().to_vec().unwrap(), [0]);
    assert_eq!(a.to_vec().unwrap(), [1]);
}

#[test]
fn neither_a_vector_nor_a_pointer_gives_failed_work_away() {
    let device = Device::open("cpu".parse().unwrap()).unwrap();
    stderr_of_child(&[], || {
        let (stream, fails) = (device.create_stream().unwrap(), kernel("assert(false);"));
        let mut a = Buffer::from_vec(&device, vec![0u32; 1024]).unwrap();
        stream.launch(&fails, ONE, (&mut a,)).unwrap();
        assert_fails!(stream.lend().unwrap().pointer(&a), Error::Assertion { .. });
        a.fill(0).unwrap();
        stream.launch(&fails, ONE, (&mut a,)).unwrap();
        assert_fails!(a.into_vec(), Error::Assertion { .. });
    });
}

#[test]
fn a_call_that_consumes_healthy_data_leaves_other_failures_to_the_next_wait() {
    stderr_of_child(&[], || {
        for device in [Device::open("cpu".parse().unwrap()).unwrap(), own_device()] {
            let mut head = Buffer::from_vec(&device, vec![3u32; 128]).unwrap();
            let mut tail = head.split_off(64).unwrap();
            device.launch(&kernel("assert(false);"), ONE, (&mut tail,)).unwrap();
            drop(tail);
            let transfer = device.default_stream().download_async(&head, vec![0; 64]).unwrap();
            assert_eq!(transfer.wait().unwrap(), [3; 64]);
            assert_eq!(device.upload(&[5u32]).unwrap().into_vec().unwrap(), [5]);
            assert_eq!(head.into_vec().unwrap(), [3; 64]);
            assert_fails!(device.synchronize(), Error::Assertion { failures: 1, .. });
        }
    });
}

#[test]
fn a_strided_copy_has_the_doubts_of_its_rows_alone() {
    let (device, fails) = (own_device(), kernel("assert(false);"));
    let (mut a, mut b) = (device.zeros::<u32>(6).unwrap(), device.zeros::<u32>(4).unwrap());
    let into_rows = Strided::rows(2, 2).target_row_stride(4);
    device.launch(&fails, ONE, (a.slice_mut(..2).unwrap(),)).unwrap();
    assert_fails!(device.synchronize(), Error::Assertion { .. });
    a.copy_strided_from_slice(&[1, 2, 3, 4], into_rows).unwrap();
    assert_eq!(a.to_vec().unwrap(), [1, 2, 0, 0, 3, 4]);

    device.launch(&fails, ONE, (a.slice_mut(2..4).unwrap(),)).unwrap();
    b.copy_strided_from(&a, Strided::rows(2, 2).source_row_stride(4)).unwrap();
    assert_fails!(device.synchronize(), Error::Assertion { .. });
    assert_eq!(b.to_vec().unwrap(), [1, 2, 3, 4]);

    a.fill(0).unwrap();
    device.launch(&fails, ONE, (&mut b,)).unwrap();
    a.copy_strided_from(&b, into_rows).unwrap();
    assert_fails!(device.synchronize(), Error::Assertion { .. });
    assert_eq!(a.slice(2..4).unwrap().to_vec().unwrap(), [0, 0]);
    assert_fails!(a.slice(4..).unwrap().to_vec(), Error::Poisoned { .. });
}

#[test]
fn many_failures_are_all_counted() {
    let (device, fails) = (own_device(), kernel("assert(false);"));
    let mut a = device.zeros::<u32>(1).unwrap();
    (0..1000).for_each(|_| device.launch(&fails, ONE, (&mut a,)).unwrap());
    assert_fails!(device.synchronize(), Error::Assertion { failures: 1000, .. });
    device.synchronize().unwrap();
    assert!(a.to_vec().is_err());
}

#[test]
fn a_thread_that_holds_stderr_can_wait_while_another_prints() {
    stderr_of_child(&[], || {
        let device = own_device();
        let (mut a, prints) = (device.zeros::<u32>(1).unwrap(), kernel(r#"debugPrintf("a");"#));
        std::thread::scope(|scope| {
            let printer = scope.spawn(|| {
                for _ in 0..200 {
                    device.launch(&prints, ONE, (&mut a,)).unwrap();
                    device.synchronize().unwrap();
                }
            });
            while !printer.is_finished() {
                let _held = std::io::stderr().lock();
                (0..20).for_each(|_| device.synchronize().unwrap());
            }
        });
    });
}

#[test]
fn a_launch_whose_log_cannot_be_fetched_has_failed() {
    let test = TestDevice::new().unwrap();
    let mut a = test.device().upload(&[1u32]).unwrap();
    test.inject(Fault::failure(Operation::Download));
    test.device().launch(&kernel("assert(a[0] == 0);"), ONE, (&mut a,)).unwrap_err();
    test.clear_faults();
    assert_fails!(a.to_vec(), Error::Poisoned { .. });
}

#[test]
fn the_log_counts_as_a_storage_argument() {
    let test = TestDevice::builder().limits(|it| it.max_storage_arguments = 1).build().unwrap();
    test.device().prepare(&kernel("")).unwrap();
    assert_fails!(
        test.device().prepare(&kernel("assert(true);")),
        Error::Limit { limit: Limit::StorageArguments, requested: 2, .. }
    );
}
