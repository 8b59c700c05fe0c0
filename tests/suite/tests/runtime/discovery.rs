//! Naming, counting and opening.

use std::thread;

use anygpu::hal::{ErrorKind, PciAddress};
use anygpu::{
    Absence, AbsenceKind, Device, DeviceClass, DeviceId, DeviceInfo, DeviceKind, Error, Operation,
    device_count, diagnose,
};

use crate::assert_fails;
use crate::child::in_child;
use crate::mock::{Call, Mock};

#[test]
fn names_ignore_case_and_space_and_default_to_the_first_device() {
    for (text, id) in [
        ("cuda:1", DeviceKind::CUDA.device(1)),
        ("hip", DeviceKind::HIP.device(0)),
        ("\tWGPU:12\n", DeviceKind::WGPU.device(12)),
        (" Cpu : 3 ", DeviceKind::CPU.device(3)),
    ] {
        assert_eq!(text.parse::<DeviceId>().unwrap(), id);
        assert_eq!(id.to_string().parse::<DeviceId>().unwrap(), id);
    }
}

#[test]
fn a_malformed_name_is_quoted_with_the_known_backends() {
    for text in ["", "gpu:0", "cpu:", ":0", "cpu:-1", "cpu:x", "cpu:0:0", "cpu:4294967296"] {
        assert_fails!(text.parse::<DeviceId>(), Error::UnknownDevice { name, known, .. }
            if name == text && known.contains("wgpu"));
    }
}

#[test]
fn a_registered_backend_is_named_listed_and_opened_like_any_other() {
    let mock = Mock::new();
    let id: DeviceId = format!("{}:1", mock.kind.name().to_uppercase()).parse().unwrap();
    assert_eq!(Device::open(id).unwrap().id(), mock.kind.device(1));
    assert_eq!(device_count(mock.kind), 2);
    assert!(DeviceKind::all().any(|kind| kind == mock.kind));
    let diagnosis = diagnose(mock.kind);
    assert_eq!(diagnosis.absence(), None);
    assert_eq!(diagnosis.details().collect::<Vec<_>>(), [("driver", "mock 1.0")]);
}

#[test]
fn a_taken_or_unparseable_name_cannot_be_registered() {
    let mock = Mock::new();
    for name in [mock.kind.name(), "cuda", "", "Upper", "a:b", "a b"] {
        let registered = Mock::named(name, Ok(Vec::new())).map(|mock| mock.kind);
        assert_fails!(registered, Error::Registration { .. });
    }
}

#[test]
fn an_absent_backend_counts_zero_and_says_why() {
    let absence = Absence::new(AbsenceKind::NoLibrary, "no libmock").with_remedy("install it");
    let mock = Mock::finding(Err(absence.clone()));
    assert_eq!(device_count(mock.kind), 0);
    assert_eq!(diagnose(mock.kind).absence(), Some(&absence));
    assert_fails!(Device::open(mock.kind.device(0)), Error::Absent { reason, .. }
        if reason == absence);
    assert_eq!((mock.count(Call::Discover), mock.count(Call::Open)), (1, 0));
}

#[test]
fn an_empty_list_is_an_absence_too() {
    let mock = Mock::with_classes(&[]);
    assert_eq!(diagnose(mock.kind).absence().map(Absence::kind), Some(AbsenceKind::NoDevice));
}

#[test]
fn an_ordinal_past_the_count_never_reaches_the_backend() {
    let mock = Mock::new();
    assert_fails!(Device::open(mock.kind.device(2)), Error::NoSuchDevice { count: 2, .. });
    assert_eq!(mock.count(Call::Open), 0);
}

#[test]
fn a_failed_open_carries_the_vendors_code_and_can_be_tried_again() {
    let mock = Mock::new();
    mock.fail_next(Call::Open, ErrorKind::Other, "busy");
    assert_fails!(
        Device::open(mock.kind.device(0)),
        Error::Backend { operation: Operation::Open, cause, .. }
            if cause.vendor_code() == Some((7, "MOCK_ERROR"))
    );
    mock.open(0);
}

#[test]
fn opening_one_backend_discovers_no_other() {
    // Alone in a process, where no other test lists every device.
    in_child(&[], || {
        let (before, wanted, after) = (Mock::new(), Mock::new(), Mock::new());
        Device::open(wanted.kind.name().parse().unwrap()).unwrap();
        let discoveries = || [&before, &wanted, &after].map(|mock| mock.count(Call::Discover));
        assert_eq!(discoveries(), [0, 1, 0]);

        let listed = anygpu::devices();
        assert!(listed.iter().any(|(id, _)| *id == after.kind.device(1)));
        assert_eq!(discoveries(), [1, 1, 1]);
        assert_eq!(after.count(Call::Open), 0);
    });
}

#[test]
fn threads_share_one_open_device_which_closes_with_its_last_handle() {
    let mock = Mock::new();
    let devices = thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| mock.open(0))).map(|thread| thread.join().unwrap())
    });
    assert!(devices.iter().all(|device| *device == devices[0]));
    assert_eq!((mock.count(Call::Discover), mock.count(Call::Open)), (1, 1));
    assert_ne!(devices[0], mock.open(1));
    drop(devices);
    assert_eq!(mock.state().open_devices, 0);
}

#[test]
fn one_card_is_recognised_only_by_a_known_address() {
    let at = |address| {
        let mut info = DeviceInfo::new("card", DeviceClass::Discrete);
        info.pci_address = PciAddress::parse(address);
        info
    };
    assert!(at("0000:6a:00.0").is_same_card(&at("00000000:6A:00.0")));
    assert!(!at("0000:6a:00.0").is_same_card(&at("0000:6b:00.0")));
    assert!(!at("unknown").is_same_card(&at("unknown")));
}
