//! Transfers on a driver that defers them for as long as it may.

use crate::case::Case;
use crate::setup::Setup;
use crate::vendor::Vendor;

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    cases.extend(Case::each(an_upload_of_any_size_is_done_with_its_source));
    cases.extend(Case::each(small_uploads_wait_only_when_their_staging_is_full));
    cases.extend(Case::each(a_foreign_graph_capture_disturbs_nothing));
    cases.extend(Case::each(a_kernel_that_finds_no_room_gets_the_cache));
    cases
}

fn an_upload_of_any_size_is_done_with_its_source(vendor: Vendor) {
    let ran = Setup::cards(vendor, 1).run(|| {
        let device = vendor.open(0);
        for len in [1, 65_536, 65_537, 1 << 20, 3 << 20] {
            let mut source = vec![1u8; len];
            let uploaded = device.upload(&source).unwrap();
            source.fill(2);
            assert!(uploaded.to_vec().unwrap() == vec![1; len], "with {len} bytes");
        }
    });
    // The simulator reads pageable memory at once, which no vendor promises. So the three large
    // uploads must be seen to wait, beside the five downloads and the stream's last two waits.
    ran.then(|report| assert_eq!(report.calls_of(vendor.finish_function()), 3 + 5 + 2));
}

fn small_uploads_wait_only_when_their_staging_is_full(vendor: Vendor) {
    const PIECE: usize = 60_001;
    let ran = Setup::cards(vendor, 1).run(|| {
        let mut all = vendor.open(0).zeros::<u8>(40 * PIECE).unwrap();
        for piece in 0..40 {
            let mut view = all.slice_mut(piece * PIECE..(piece + 1) * PIECE).unwrap();
            view.copy_from_slice(&vec![piece as u8; PIECE]).unwrap();
        }
        let all = all.to_vec().unwrap();
        assert!(all.iter().enumerate().all(|(at, &byte)| usize::from(byte) == at / PIECE));
    });
    // The pieces fill 1 MiB twice over. The download waits too, and closing waits twice.
    ran.then(|report| assert_eq!(report.calls_of(vendor.finish_function()), 5));
}

fn a_foreign_graph_capture_disturbs_nothing(vendor: Vendor) {
    Setup::cards(vendor, 1).run(|| {
        let stream = vendor.open(0).create_stream().unwrap();
        vendor.inject("capture");
        let (start, data) = (stream.record_timed().unwrap(), stream.upload(&[7u8]).unwrap());
        let download = stream.download_async(&data, stream.device().pinned(1).unwrap()).unwrap();
        assert_eq!(*pollster::block_on(download).unwrap(), [7]);
        stream.record_timed().unwrap().elapsed_since(&start).unwrap();
        assert_eq!(data.to_vec().unwrap(), [7]);
        stream.device().trim().unwrap();
    });
}

fn a_kernel_that_finds_no_room_gets_the_cache(vendor: Vendor) {
    Setup::cards(vendor, 1).run(|| {
        let device = vendor.open(0);
        drop(device.zeros::<u8>(1000).unwrap());
        let load = if vendor == Vendor::Cuda { "cuModuleLoadDataEx" } else { "hipModuleLoadData" };
        vendor.fail_next(load, 2);
        let kernel = anygpu::Kernel::wgsl("@compute @workgroup_size(1) fn main() {}").unwrap();
        device.prepare(&kernel).unwrap();
        assert_eq!(device.memory_stats().cached, 0);
    });
}
