//! Kernels that repeat one construct, a line at a time.

/// Gives the module's declarations and the entry point's body, in about this many lines.
pub(crate) type Shape = fn(usize) -> (String, String);

pub(crate) const SHAPES: [(&str, Shape); 8] = [
    ("arithmetic", |n| body(lines(n, |i| format!("x = (x ^ (x >> 7u)) * {}u + t;", 2 * i + 3)))),
    ("variables", |n| body(declare(n / 3) + &lines(n / 3, update) + &consume(n / 3))),
    ("branches", |n| body(lines(n, |i| format!("if x % 7u == {}u {{ x += data[{i}]; }}", i % 7)))),
    ("loops", |n| body(lines(n, |i| format!("for (var i = 0u; i < t; i++) {{ x += i ^ {i}u; }}")))),
    ("functions", functions),
    ("switch", |n| {
        let cases = lines(n, |i| format!("case {i}u {{ x = x * {i}u + data[{i}]; }}"));
        body(format!("switch x {{ {cases} default {{}} }}"))
    }),
    ("barriers", |n| {
        let exchange =
            |i| format!("cells[t] = x;\nworkgroupBarrier();\nx += cells[t ^ {}u];", i % 64);
        body(lines(n / 4, |i| exchange(i) + "\nworkgroupBarrier();"))
    }),
    ("exits", |n| {
        let steps = lines(n / 3, |i| update(i) + &format!(" if x == {i}u {{ break; }}"));
        body(format!("{} loop {{ {steps} }} {}", declare(n / 3), consume(n / 3)))
    }),
];

/// The caller puts a `u32` in place of `SALT`.
pub(crate) fn kernel(shape: Shape, lines: usize) -> String {
    let (declarations, body) = shape(lines);
    format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         var<workgroup> cells: array<u32, 64>;
         {declarations}
         @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {{
             var x = data[t] + SALT;
             {body}
             data[t] = x;
         }}"
    )
}

fn body(body: String) -> (String, String) {
    (String::new(), body)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn functions(n: usize) -> (String, String) {
    let function = |i| format!("fn f{i}(a: u32) -> u32 {{ return a * a + {i}u; }}");
    (lines(n / 2, function), lines(n / 2, |i| format!("x = f{i}(x);")))
}

fn declare(count: usize) -> String {
    lines(count, |i| format!("var v{i} = t + {i}u;"))
}

fn update(i: usize) -> String {
    format!("if (x & 1u) == 0u {{ v{i} += x; }} x = x * 3u + v{i};")
}

fn consume(count: usize) -> String {
    lines(count, |i| format!("x = x * 5u + v{i};"))
}
