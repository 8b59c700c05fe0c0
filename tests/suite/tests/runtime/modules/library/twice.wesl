fn twice(x: u32) -> u32 { return package::numbers::two::TWO * x; }
