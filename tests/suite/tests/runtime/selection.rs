//! `Device::best`, and the environment. Each test has a process of its own.

use anygpu::DeviceClass::{Cpu, Discrete, Integrated, Software, Testing};
use anygpu::hal::ErrorKind;
use anygpu::{Absence, AbsenceKind, Device, DeviceKind, Error, device_count, diagnose};

use crate::assert_fails;
use crate::child::in_child;
use crate::mock::{Call, Mock};

/// Takes away the host's own devices, as far as the environment can.
const BARE_HOST: &[(&str, &str)] = &[
    ("ANYGPU_CPU_DEVICES", "none"),
    ("CUDA_VISIBLE_DEVICES", ""),
    ("HIP_VISIBLE_DEVICES", ""),
    ("VK_DRIVER_FILES", "none.json"),
    ("VK_ICD_FILENAMES", "none.json"),
];

#[test]
fn classes_are_tried_from_discrete_to_software() {
    in_child(BARE_HOST, || {
        let mock = Mock::with_classes(&[Testing, Software, Cpu, Integrated, Discrete]);
        mock.state().defects.extend([(2, "flawed"), (3, "flawed"), (4, "flawed")]);
        let selection = Device::select().unwrap();
        let tried = selection.passed_over.iter().filter_map(|other| other.device);
        let tried: Vec<_> = (tried.chain([selection.device.id()]))
            .filter(|id| id.kind() == mock.kind)
            .map(|id| id.ordinal())
            .collect();
        // A Metal or DX12 adapter cannot be hidden, and ends the search at its own class.
        let expected: &[u32] = match selection.device.info().class {
            Discrete => &[4],
            Integrated => &[4, 3],
            _ => &[4, 3, 2, 1],
        };
        assert_eq!(tried, expected);
    });
}

#[test]
fn what_was_passed_over_comes_with_its_reason() {
    in_child(BARE_HOST, || {
        let absent = Mock::finding(Err(Absence::new(AbsenceKind::NoLibrary, "no libmock")));
        let cards = Mock::with_classes(&[Discrete; 4]);
        let later = Mock::with_classes(&[Discrete]);
        cards.fail_next(Call::Open, ErrorKind::Other, "in exclusive use");
        cards.state().defects.insert(1, "skips iterations");

        let selection = Device::select().unwrap();
        assert_eq!(selection.device.id(), cards.kind.device(2));
        let [.., none, busy, flawed] = &selection.passed_over[..] else { panic!("{selection:?}") };
        assert_eq!((none.kind, none.device, &*none.reason), (absent.kind, None, "no libmock"));
        assert_eq!(busy.device, Some(cards.kind.device(0)));
        assert!(busy.reason.contains("in exclusive use"), "{busy}");
        assert_eq!(flawed.to_string(), format!("{}:1: skips iterations", cards.kind));

        assert_eq!(cards.state().open_devices, 1);
        assert_eq!(later.count(Call::Discover), 0);
    });
}

#[test]
fn a_testing_device_is_never_chosen_unasked() {
    in_child(BARE_HOST, || {
        let mock = Mock::new();
        match Device::best() {
            Ok(device) => assert_eq!(device.id().kind(), DeviceKind::WGPU),
            none => assert_fails!(none, Error::NoDevice { passed_over, .. }
                if passed_over.iter().any(|other| other.kind == DeviceKind::CPU)),
        }
        assert_eq!(mock.count(Call::Open), 0);
    });
}

#[test]
fn the_variable_chooses_even_a_defective_device_and_loads_no_other_backend() {
    in_child(&[("ANYGPU_DEVICE", " Mock1:1 ")], || {
        let (better, named) = (Mock::with_classes(&[Discrete]), Mock::new());
        named.state().defects.insert(1, "flawed");
        let device = Device::best().unwrap();
        assert_eq!(device.id(), named.kind.device(1));
        assert_eq!(device.defect().as_deref(), Some("flawed"));
        assert_eq!(better.count(Call::Discover), 0);
    });
}

#[test]
fn the_variable_never_falls_back() {
    in_child(&[("ANYGPU_DEVICE", "mock0:1")], || {
        let _mock = Mock::with_classes(&[Discrete]);
        assert_fails!(Device::best(), Error::Selected { cause, .. }
            if matches!(*cause, Error::NoSuchDevice { count: 1, .. }));
    });
    in_child(&[("ANYGPU_DEVICE", "abacus")], || {
        assert_fails!(Device::best(), Error::Selected { cause, .. }
            if matches!(*cause, Error::UnknownDevice { .. }));
    });
}

#[test]
fn a_blank_variable_is_unset() {
    in_child(&[BARE_HOST, &[("ANYGPU_DEVICE", " ")]].concat(), || {
        let mock = Mock::with_classes(&[Discrete]);
        assert_eq!(Device::best().unwrap().id(), mock.kind.device(0));
    });
}

#[test]
fn there_is_one_cpu_device_unless_more_are_asked_for() {
    in_child(&[], || assert_eq!(device_count(DeviceKind::CPU), 1));
    in_child(&[("ANYGPU_CPU_DEVICES", "4")], || {
        let open = |ordinal| Device::open(DeviceKind::CPU.device(ordinal));
        assert_fails!(open(4), Error::NoSuchDevice { count: 4, .. });
        let original = open(0).unwrap().upload(&[1u8, 2, 3]).unwrap();
        let mut copy = original.to_device(&open(3).unwrap()).unwrap();
        copy.slice_mut(..1).unwrap().fill(9).unwrap();
        assert_eq!(copy.to_vec().unwrap(), [9, 2, 3]);
        assert_eq!(original.to_vec().unwrap(), [1, 2, 3]);
    });
}

#[test]
fn a_bad_count_of_cpu_devices_is_named() {
    in_child(&[("ANYGPU_CPU_DEVICES", "several")], || {
        assert_eq!(device_count(DeviceKind::CPU), 0);
        let absence = diagnose(DeviceKind::CPU).absence().unwrap().clone();
        assert_eq!(absence.kind(), AbsenceKind::Misconfigured);
        assert!(absence.to_string().contains("ANYGPU_CPU_DEVICES"), "{absence}");
    });
}

#[test]
fn ranks_take_devices_in_turn() {
    let cases: [(&[(&str, &str)], &str); 7] = [
        (&[], "cpu:0"),
        (&[("SLURM_LOCALID", "2")], "cpu:2"),
        (&[("SLURM_LOCALID", "0"), ("OMPI_COMM_WORLD_LOCAL_RANK", "4")], "cpu:1"),
        (&[("OMPI_COMM_WORLD_LOCAL_RANK", "0"), ("LOCAL_RANK", " 2 ")], "cpu:2"),
        (&[("LOCAL_RANK", ""), ("SLURM_LOCALID", "1"), ("ANYGPU_DEVICE", "cpu")], "cpu:1"),
        (&[("LOCAL_RANK", "1"), ("ANYGPU_DEVICE", "cpu:2")], "cpu:2"),
        (&[("LOCAL_RANK", "-1")], "LOCAL_RANK is `-1`, which is not a rank"),
    ];
    for (variables, expected) in cases {
        in_child(&[BARE_HOST, &[("ANYGPU_CPU_DEVICES", "3")], variables].concat(), || {
            let chosen = Device::for_local_rank().map(|it| it.id().to_string());
            assert_eq!(chosen.unwrap_or_else(|error| error.to_string()), expected);
        });
    }
}

#[test]
fn ranks_share_only_the_best_class() {
    in_child(&[BARE_HOST, &[("LOCAL_RANK", "5")]].concat(), || {
        let mock = Mock::with_classes(&[Integrated, Discrete, Discrete]);
        assert_eq!(Device::for_local_rank().unwrap().id(), mock.kind.device(2));
    });
}
