//! The program and the interpreter that other people's backends get. `tests/downstream` has such a
//! backend, which runs the conformance cases.

use anygpu::hal::{ErrorKind, Interpreter, Program};
use anygpu_compiler::Options;

const SOURCE: &str = "
    override size = 2;
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<uniform> step: vec2u;
    @compute @workgroup_size(size) fn main(@builtin(global_invocation_id) id: vec3u) {
        data[id.x] += step.x + step.y + id.x;
    }";

fn program(options: Options) -> Program {
    Program::new(anygpu_compiler::Program::new(SOURCE, options).unwrap())
}

#[test]
fn a_program_keeps_its_options() {
    let options = |it: Program| (it.is_fast_math(), it.is_unchecked());
    assert_eq!(options(program(Options { fast_math: true, ..Options::default() })), (true, false));
    assert_eq!(options(program(Options { unchecked: true, ..Options::default() })), (false, true));
}

#[test]
fn it_keeps_within_its_arguments() {
    let interpreter = Interpreter::new(&program(Options::default())).unwrap();
    // The data ends inside a word, and the uniform lacks its second half.
    let mut arguments = [vec![0; 14], 7_u32.to_ne_bytes().to_vec()];
    interpreter.run([3, 1, 1], &mut arguments).unwrap();
    interpreter.run([3, 0, 1], &mut arguments).unwrap();
    assert_eq!(arguments[0], bytemuck::bytes_of(&[7_u32, 8, 9, 0])[..14]);
}

#[test]
fn it_refuses_what_it_cannot_run() {
    let interpreter = Interpreter::new(&program(Options::default())).unwrap();
    let miscounted = interpreter.run([1; 3], &mut []).unwrap_err();
    assert_eq!(miscounted.to_string(), "the kernel takes 2 argument(s), not 0");

    let vast_grid = interpreter.run([u32::MAX; 3], &mut [vec![], vec![]]).unwrap_err();
    let overrides = [("size".to_owned(), 2048.into())].into();
    let vast_group = Interpreter::new(&program(Options { overrides, ..Options::default() }));
    assert_eq!([vast_grid.kind(), vast_group.unwrap_err().kind()], [ErrorKind::Unsupported; 2]);
}
