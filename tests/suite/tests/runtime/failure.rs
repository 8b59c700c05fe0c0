//! Failed work never reads back as success.

use std::iter;

use anygpu::hal::{self, ErrorKind};
use anygpu::{
    Absence, AbsenceKind, ArgumentProblem, Buffer, CompileError, Device, Error, Grid, Kernel,
    Operation, Strided,
};

use crate::mock::{Call, Mock};
use crate::{assert_fails, kernels};

const ONE: Grid = Grid::groups(1);

/// Eight zeros, of which elements 2 to 5 were the target of a failed upload.
fn partly_poisoned(mock: &Mock, device: &Device) -> Buffer<u32> {
    let mut buffer = device.zeros(8).unwrap();
    mock.fail_next(Call::Upload, ErrorKind::Other, "bus error");
    let outcome = buffer.slice_mut(2..6).unwrap().copy_from_slice(&[7; 4]);
    assert_fails!(outcome, Error::Backend { operation: Operation::Upload, .. });
    buffer
}

/// The elements that cannot be read.
fn poisoned(buffer: &Buffer<u32>) -> Vec<usize> {
    let read = |index| buffer.slice(index..=index).unwrap().to_vec();
    (0..buffer.len()).filter(|&index| matches!(read(index), Err(Error::Poisoned { .. }))).collect()
}

#[test]
fn a_failed_write_poisons_just_its_range_and_reads_cite_it() {
    let mock = Mock::new();
    let buffer = partly_poisoned(&mock, &mock.open(0));
    assert_eq!(poisoned(&buffer), [2, 3, 4, 5]);
    assert_fails!(buffer.to_vec(), Error::Poisoned { cause, .. }
        if cause.to_string().contains("bus error"));
}

#[test]
fn a_failed_fill_copy_or_launch_poisons_its_target_and_not_its_source() {
    let (mock, device) = Mock::opened();
    let source = device.zeros::<u32>(2).unwrap();
    for call in [Call::Fill, Call::Copy, Call::Launch] {
        let mut target = device.zeros::<u32>(2).unwrap();
        mock.fail_next(call, ErrorKind::Other, "refused");
        let outcome = match call {
            Call::Fill => target.fill(1),
            Call::Copy => target.copy_from(&source),
            _ => device.launch(&kernels::transform(), ONE, (&source, &mut target)),
        };
        assert_fails!(outcome, Error::Backend { .. });
        assert_eq!((poisoned(&target), poisoned(&source)), (vec![0, 1], vec![]), "{call:?}");
    }
}

#[test]
fn overwriting_cures_exactly_what_it_overwrites() {
    let (mock, device) = Mock::opened();
    let mut buffer = partly_poisoned(&mock, &device);
    buffer.slice_mut(3..4).unwrap().fill(1).unwrap();
    assert_eq!(poisoned(&buffer), [2, 4, 5]);
    buffer.slice_mut(1..3).unwrap().copy_from_slice(&[2, 2]).unwrap();
    assert_eq!(poisoned(&buffer), [4, 5]);
    buffer.slice_mut(4..6).unwrap().copy_from(&device.upload(&[3, 3]).unwrap()).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [0, 2, 2, 1, 3, 3, 0, 0]);
}

#[test]
fn work_on_a_poisoned_input_fails_with_the_first_cause_and_poisons_its_output() {
    let (mock, other) = (Mock::new(), Mock::new());
    let (device, far) = (mock.open(0), other.open(0));
    let (input, kernel) = (partly_poisoned(&mock, &device), kernels::transform());
    let rows = Strided::rows(2, 2).source_row_stride(4).target_row_stride(4);
    let shifted = input.slice(2..).unwrap();
    type Work<'a> = &'a dyn Fn(&mut Buffer<u32>) -> anygpu::Result<()>;
    let cases: [(&Device, Work<'_>); 6] = [
        (&device, &|output| device.launch(&kernel, ONE, (&input, output))),
        (&device, &|output| output.copy_from(&input)),
        (&device, &|output| device.create_stream()?.copy(output, &input)),
        (&device, &|output| output.copy_strided_from(shifted, rows)),
        (&far, &|output| output.copy_from(&input)),
        (&far, &|output| output.copy_strided_from(shifted, rows)),
    ];
    for (device, work) in cases {
        let mut output = device.upload(&[1; 8]).unwrap();
        for outcome in [work(&mut output), output.to_vec().map(drop)] {
            assert_fails!(outcome, Error::Poisoned { cause, .. }
                if matches!(*cause, Error::Backend { operation: Operation::Upload, .. }));
        }
        device.synchronize().unwrap();
    }
    assert_fails!(input.to_device(&far), Error::Poisoned { .. });
    assert_eq!([Call::Launch, Call::Copy, Call::Download].map(|call| mock.count(call)), [0; 3]);
}

#[test]
fn a_launch_on_a_healthy_part_runs_and_one_on_a_poisoned_part_cures_nothing() {
    let (mock, device) = Mock::opened();
    let mut buffer = partly_poisoned(&mock, &device);
    device.launch(&kernels::update(), ONE, (buffer.slice_mut(..2).unwrap(),)).unwrap();
    assert_eq!(buffer.slice(..2).unwrap().to_vec().unwrap(), [0x0101_0101; 2]);
    let outcome = device.launch(&kernels::update(), ONE, (buffer.slice_mut(5..7).unwrap(),));
    assert_fails!(outcome, Error::Poisoned { .. });
    assert_eq!(poisoned(&buffer), [2, 3, 4, 5, 6]);
}

#[test]
fn a_failed_read_poisons_only_the_copy_that_needed_it() {
    let mock = Mock::new();
    let source = mock.open(0).upload(&[5u32]).unwrap();
    let mut target = mock.open(1).zeros(1).unwrap();
    // While the source is still being written, the copy is held back and no call sees it fail.
    source.device().synchronize().unwrap();
    mock.fail_next(Call::Download, ErrorKind::Other, "bus error");
    assert_fails!(target.copy_from(&source), Error::Backend { operation: Operation::Download, .. });
    assert_eq!((poisoned(&target), source.to_vec().unwrap()), (vec![0], vec![5]));
}

#[test]
fn a_failed_compilation_touches_no_buffer_and_is_tried_again() {
    let mock = Mock::new();
    let (device, kernel) = (mock.open(0), kernels::update());
    let mut data = device.zeros::<u32>(1).unwrap();
    mock.fail_next(Call::Compile, ErrorKind::Unsupported, "too many registers");
    let outcome = device.launch(&kernel, ONE, (&mut data,));
    assert_fails!(outcome, Error::Backend { operation: Operation::Compile, .. });
    device.launch(&kernel, ONE, (&mut data,)).unwrap();
    assert_eq!(data.to_vec().unwrap(), [0x0101_0101]);
}

#[test]
fn a_lost_device_cites_its_first_fault_and_is_not_called_again() {
    let mock = Mock::new();
    let (device, kernel) = (mock.open(0), kernels::update());
    let mut data = device.zeros::<u32>(4).unwrap();
    mock.fail_next(Call::Wait, ErrorKind::Lost, "illegal address");
    assert_fails!(device.synchronize(), Error::Lost { operation: Operation::Wait, .. });

    let calls = mock.state().calls.len();
    for (expected, outcome) in [
        (Operation::Allocate, device.zeros::<u8>(1).map(drop)),
        (Operation::Fill, data.fill(1)),
        (Operation::Upload, data.copy_from_slice(&[1; 4])),
        (Operation::Download, data.to_vec().map(drop)),
        (Operation::Download, data.slice(..0).unwrap().to_vec().map(drop)),
        (Operation::Compile, device.prepare(&kernel)),
        (Operation::Launch, device.launch(&kernel, ONE, (&mut data,))),
        (Operation::Enter, device.enter().map(drop)),
        (Operation::Wait, device.synchronize()),
    ] {
        assert_fails!(outcome, Error::Lost { operation, noticed: Operation::Wait, cause, .. }
            if operation == expected && cause.to_string().contains("illegal address"));
    }
    assert_eq!(mock.state().calls.len(), calls);
}

#[test]
fn a_loss_spares_other_devices_and_ends_when_the_device_is_closed() {
    let mock = Mock::new();
    let source = mock.open(0).upload(&[1u32]).unwrap();
    let mut target = mock.open(1).zeros(1).unwrap();
    mock.fail_next(Call::Download, ErrorKind::Lost, "illegal address");
    assert_fails!(source.to_vec(), Error::Lost { .. });
    assert_fails!(target.copy_from(&source), Error::Lost { device, .. } if device.ordinal() == 0);
    assert_eq!(poisoned(&target), [0]);
    target.fill(2).unwrap();

    drop(source);
    assert_eq!(target.to_device(&mock.open(0)).unwrap().to_vec().unwrap(), [2]);
}

#[test]
fn a_buffer_that_could_not_be_zeroed_is_not_read_until_it_is() {
    let mock = Mock::new();
    let buffer = mock.open(0).zeros::<u8>(1).unwrap();
    mock.fail_next(Call::Fill, ErrorKind::Other, "refused");
    assert_fails!(buffer.to_vec(), Error::Backend { operation: Operation::Fill, .. });
    assert_eq!(buffer.to_vec().unwrap(), [0]);
}

/// The end of `error`'s chain of sources, all of which its own text must include.
fn root_cause<T: std::error::Error + 'static>(error: &Error) -> &T {
    let first = std::error::Error::source(error);
    let chain: Vec<_> = iter::successors(first, |&cause| cause.source()).collect();
    assert!(chain.iter().all(|cause| error.to_string().contains(&cause.to_string())), "{error}");
    chain.last().unwrap().downcast_ref().unwrap()
}

#[test]
fn the_sources_of_a_failure_lead_to_the_backends_error() {
    for kind in [ErrorKind::Other, ErrorKind::OutOfMemory, ErrorKind::Lost] {
        let mock = Mock::new();
        let mut buffer = mock.open(0).upload(&[0u32]).unwrap();
        let attempts = if kind == ErrorKind::OutOfMemory { 2 } else { 1 };
        (0..attempts).for_each(|_| mock.fail_next(Call::Fill, kind, "bus error"));
        // The second is `Poisoned`, or for a lost device `Lost` again.
        for error in [buffer.fill(1).unwrap_err(), buffer.to_vec().unwrap_err()] {
            let cause = root_cause::<hal::Error>(&error);
            assert_eq!((cause.kind(), cause.vendor_code()), (kind, Some((7, "MOCK_ERROR"))));
        }
    }
}

#[test]
fn a_refusal_has_its_reason_as_its_source() {
    let error = Kernel::wgsl("\nfn main(").unwrap_err();
    assert_eq!(root_cause::<CompileError>(&error).line(), Some(2));

    let absent = Mock::finding(Err(Absence::new(AbsenceKind::Stub, "only a stub")));
    let error = Device::open(absent.kind.device(0)).unwrap_err();
    assert_eq!(root_cause::<Absence>(&error).kind(), AbsenceKind::Stub);

    let mock = Mock::new();
    let error = mock.open(0).launch(&kernels::update(), ONE, (1u32,)).unwrap_err();
    assert!(matches!(root_cause(&error), ArgumentProblem::Access { .. }));
}
