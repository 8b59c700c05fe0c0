//! DLPack tensors in the host's memory.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use anygpu::dlpack::{self, DLDevice, DLManagedTensor, DLManagedTensorVersioned, Element, Managed};
use anygpu::testing::TestDevice;
use anygpu::{Buffer, DeviceKind, Error, Result};

use crate::assert_fails;

type Tensor = DLManagedTensorVersioned;

/// Imports a tensor of 2 by 3 words after `change`, and checks when its memory is let go of.
fn import_changed(change: impl FnOnce(&mut Tensor)) -> Result<(Vec<u32>, Vec<usize>)> {
    let (gpu, alive) = (TestDevice::new()?, Arc::new(()));
    let mut words = vec![0_u32, 1, 2, 3, 4, 5];
    // SAFETY: the vector owns the elements, and nothing else can reach it.
    let buffer = unsafe { gpu.device().adopt(words.as_mut_ptr(), 6, (words, Arc::clone(&alive))) }?;
    let mut tensor = dlpack::export::<_, Tensor>(buffer, &[2, 3])?;
    // SAFETY: the tensor is ours, and no change makes one that is accepted reach further.
    let imported = unsafe {
        change(tensor.as_mut());
        dlpack::import::<u32, _>(gpu.device(), tensor)
    };
    let contents = imported.map(|(buffer, shape)| {
        assert_eq!(Arc::strong_count(&alive), if buffer.is_empty() { 1 } else { 2 });
        (buffer.to_vec().unwrap(), shape)
    });
    assert_eq!(Arc::strong_count(&alive), 1);
    contents
}

fn reshape(tensor: &mut Tensor, shape: [i64; 2], strides: [i64; 2]) {
    // SAFETY: the tensor has two axes.
    unsafe {
        tensor.dl_tensor.shape.cast::<[i64; 2]>().write(shape);
        tensor.dl_tensor.strides.cast::<[i64; 2]>().write(strides);
    }
}

#[test]
fn every_spelling_of_a_packed_tensor_is_taken() {
    let all = ((0..6).collect(), vec![2, 3]);
    assert_eq!(import_changed(|it| it.version.minor = 9).unwrap(), all);
    assert_eq!(import_changed(|it| it.dl_tensor.strides = ptr::null_mut()).unwrap(), all);
    assert_eq!(import_changed(|it| reshape(it, [1, 2], [77, 1])).unwrap().0, [0, 1]);
    assert_eq!(import_changed(|it| reshape(it, [i64::MAX, 0], [5, 5])).unwrap().0, [0u32; 0]);
    let scalar = import_changed(|Tensor { dl_tensor, .. }| {
        (dl_tensor.ndim, dl_tensor.shape, dl_tensor.byte_offset) = (0, ptr::null_mut(), 20);
    });
    assert_eq!(scalar.unwrap(), (vec![5], vec![]));
}

#[test]
fn a_refused_tensor_says_why_and_is_deleted() {
    let refuses = |phrase: &str, change: fn(&mut Tensor)| {
        assert_fails!(import_changed(change), error if error.to_string().contains(phrase));
    };
    refuses("version is 2.0", |it| it.version.major = 2);
    refuses("read-only", |it| it.flags = 1);
    refuses("on cuda:0", |it| it.dl_tensor.device.device_type = 2);
    refuses("device_type: 7", |it| it.dl_tensor.device.device_type = 7);
    refuses("code: 2", |it| it.dl_tensor.dtype.code = 2);
    refuses("lanes: 4", |it| it.dl_tensor.dtype.lanes = 4);
    refuses("no shape", |it| it.dl_tensor.ndim = -1);
    refuses("no shape", |it| it.dl_tensor.shape = ptr::null_mut());
    refuses("contiguous", |it| reshape(it, [3, 2], [1, 3]));
    refuses("impossible", |it| reshape(it, [-2, 3], [3, 1]));
    refuses("impossible", |it| reshape(it, [i64::MAX, 3], [3, 1]));
    refuses("cannot be its memory", |it| reshape(it, [i64::MAX, 1], [1, 1]));
    refuses("no address", |it| it.dl_tensor.byte_offset = u64::MAX);
    refuses("no address", |it| it.dl_tensor.data = ptr::null_mut());
}

#[test]
fn both_forms_carry_a_buffer_that_is_empty_or_not_yet_zeroed() {
    fn round_trip<T: Element, M: Managed>(buffer: Buffer<T>, shape: &[usize]) -> Vec<T> {
        let device = buffer.device().clone();
        let tensor: NonNull<M> = dlpack::export(buffer, shape).unwrap();
        // SAFETY: the tensor is valid, and is not used after it is imported.
        let (holder, imported) =
            unsafe { (dlpack::device_of(tensor), dlpack::import(&device, tensor)) };
        let (buffer, seen) = imported.unwrap();
        assert_eq!((holder.unwrap(), &*seen), (DeviceKind::CPU.device(0), shape));
        buffer.to_vec().unwrap()
    }
    let device = TestDevice::new().unwrap().device().clone();
    drop(device.upload(&[9_i16; 4]));
    assert_eq!(round_trip::<i16, DLManagedTensor>(device.zeros(4).unwrap(), &[2, 1, 2]), [0; 4]);
    assert_eq!(round_trip::<f64, Tensor>(device.zeros(0).unwrap(), &[3, 0]), [0.0; 0]);
    assert_eq!(device.memory_stats().in_use, 0);
}

#[test]
fn a_wrong_shape_and_wgpu_are_refused() {
    let device = TestDevice::new().unwrap().device().clone();
    for shape in [&[5][..], &[], &[usize::MAX, 2]] {
        assert_fails!(
            dlpack::export::<u8, Tensor>(device.zeros(4).unwrap(), shape),
            Error::DlPack { .. }
        );
    }
    assert_fails!(DLDevice::try_from(DeviceKind::WGPU.device(0)), Error::DlPack { .. });
}
