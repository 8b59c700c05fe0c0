#[anygpu::wgsl("invalid.wgsl")]
mod invalid {}

#[anygpu::wgsl("divergent.wgsl", size = 8)]
mod divergent {}

#[anygpu::wgsl("divergent.wgsl")]
mod unset {}

#[anygpu::wgsl("typed.wgsl", size = 8)]
mod unknown {}

#[anygpu::wgsl("absent.wgsl")]
mod absent {}

#[anygpu::wgsl]
mod unnamed {}

fn main() {}
