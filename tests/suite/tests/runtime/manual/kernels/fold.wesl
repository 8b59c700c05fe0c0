alias T = f32;
fn combine(a: T, b: T) -> T { return a + b; }

fn of_three(a: T, b: T, c: T) -> T { return combine(combine(a, b), c); }
