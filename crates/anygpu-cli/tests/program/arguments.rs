//! `--arg`, other than `.npy` files.

use bytemuck::bytes_of;
use serde_json::json;

use crate::folder::Folder;

const STRUCTS: &str = "
    struct Light { power: f32, position: vec3f }
    struct Scene { count: i32, _gap: u32, light: Light, turn: mat2x3f }
    struct List { count: u32, items: array<vec3f> }";

/// A kernel that copies the uniform `p` to the buffer `a`.
fn copier() -> Folder {
    let declarations = format!("{STRUCTS} @group(0) @binding(1) var<uniform> p: Scene;");
    Folder::with_buffer(&declarations, "Scene", "a = p;")
}

#[test]
fn nested_fields_elements_and_matrices_reach_the_kernel() {
    let fields = "--arg p.count=-0x7 --arg p.light.power=0.1 --arg p.light.position.x=1 \
                  --arg p.light.position[1]=2 --arg p.light.position.2=-inf \
                  --arg p.turn=1,2,3,4,5,6";
    let report = copier().run(&format!("--groups 1 --arg a=zeros:1 {fields} --print a --json"));
    let light = json!({ "power": 0.1, "position": [1.0, 2.0, "-inf"] });
    let turn = json!([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    let expected = json!({ "count": -7, "_gap": 0, "light": light, "turn": turn });
    assert_eq!(report.json()["values"]["a"], expected);
}

#[test]
fn raw_bytes_go_to_any_binding() {
    let folder = copier();
    let words: [i32; 20] = std::array::from_fn(|index| index as i32 + 40);
    folder.write("p.bin", bytes_of(&words));
    let run = || folder.run("--groups 1 --arg a=zeros:1 --arg p=p.bin --print a.count");
    assert_eq!(run().text(), "a.count = 40\n");
    folder.write("p.bin", [0; 79]);
    run().assert_fails(1, "Scene takes 80 bytes, and was given 79");
}

#[test]
fn an_immediate_takes_values() {
    let folder = Folder::with_buffer("var<immediate> step: vec2u;", "u32", "a += step.y;");
    assert_eq!(folder.run("--groups 1 --arg a=1 --arg step=[5,7] --print a").text(), "a = 8\n");
}

#[test]
fn a_struct_that_ends_in_an_array_is_given_whole_or_by_field() {
    let folder = Folder::with_buffer(STRUCTS, "List", "a.count += arrayLength(&a.items);");
    let run = |arguments| folder.run(&format!("--groups 1 {arguments}")).text();
    assert_eq!(run("--arg a=zeros:5 --print a.count"), "a.count = 5\n");
    assert_eq!(
        run("--arg a.items=1,2,3 --arg a.count=10 --print a"),
        "a = {\"count\": 11, \"items\": [[1.0, 2.0, 3.0]]}\n"
    );
}

#[test]
fn what_is_missing_unknown_or_repeated_is_named() {
    let folder = copier();
    for (arguments, expected) in [
        ("", "needs `--arg` for `p` (Scene)"),
        ("p.light.power=1", "`p.count` (i32), `p.light.position` (vec3<f32>), `p.turn` (mat2x3"),
        ("q=1", "no variable `q`; it takes `a`, `p`"),
        (
            "p.light.colour=1",
            "has no `colour`: its type, Light, has the fields `power`, `position`",
        ),
        ("p.turn[2]=1", "has the elements 0 to 1"),
        ("a=zeros:1", "`a` is given twice"),
        ("a.count=1", "given twice, by `a` and by `a.count`"),
    ] {
        let given: String = arguments.split_whitespace().map(|it| format!("--arg {it}")).collect();
        folder.run(&format!("--groups 1 --arg a=zeros:1 {given}")).assert_fails(1, expected);
    }
}

#[test]
fn a_value_that_does_not_fit_is_named() {
    for (ty, source, expected) in [
        ("u32", "-1", "expected u32, and was given `-1`: it is out of range"),
        ("i32", "1.5", "not a whole number"),
        ("f32", "1e39", "out of range"),
        ("f32", "1,5", "f32 takes 1 value(s), and was given 2"),
        ("array<vec2f>", "1,2,3", "a multiple of 2 value(s), and was given 3"),
        ("array<f32>", "data.csv", "expected FILE.npy, FILE.bin, zeros:COUNT or numbers"),
        ("array<f32>", "absent.npy", "a=absent.npy: cannot read"),
        ("array<f32>", "odd.bin", "a multiple of 4 bytes, and was given 6"),
        ("array<f32, 4>", "zeros:5", "has 4 element(s), not 5"),
        ("array<f32>", "zeros:-1", "`-1` is no count"),
        ("array<f32>", "zeros:1000000000000000", "out of memory"),
        ("array<f32>", "zeros:18446744073709551615", "more bytes than any memory"),
    ] {
        let folder = Folder::with_buffer("", ty, "");
        folder.write("odd.bin", [0; 6]);
        folder.run(&format!("--groups 1 --arg a={source}")).assert_fails(1, expected);
    }
}
