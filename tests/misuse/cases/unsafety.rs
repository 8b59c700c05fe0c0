fn adopt(device: &anygpu::Device, start: *mut u8) {
    let _ = device.adopt(start, 1, ());
}

fn main() {}
