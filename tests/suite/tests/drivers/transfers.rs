//! Transfers on a driver that defers them for as long as it may.

use crate::case::Case;
use crate::setup::Setup;
use crate::vendor::Vendor;

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    cases.extend(Case::each(an_upload_of_any_size_is_done_with_its_source));
    cases.extend(Case::each(small_uploads_wait_only_when_their_staging_is_full));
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
