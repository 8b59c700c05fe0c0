//! WESL's imports and conditions, and aliases and functions as parameters.
//!
//! Most kernels here state what they expect with `const_assert`.

use anygpu_compiler::{
    CompileError, CompileErrorKind, Dependence, Feature, ModuleSource, Options, Program,
};

use CompileErrorKind::{Import, Invalid, Limit, Override};

const MAIN: &str = "@compute @workgroup_size(1) fn main() {}";

/// Files and their texts. Those in `lib/` are another package.
type Files<'a> = &'a [(&'a str, &'a str)];

/// `settings` are as on the program's command line.
fn link(
    source: &str,
    files: Files<'_>,
    settings: &[(&str, &str)],
) -> Result<Program, CompileError> {
    let mut options = Options { label: Some("main.wesl".into()), ..Options::default() };
    for &(file, text) in files {
        let (package, rest) = file.strip_prefix("lib/").map_or(("package", file), |it| ("lib", it));
        let module = ModuleSource { label: file.into(), text: text.to_owned().into() };
        options.modules.insert(ModuleSource::path(package, rest), module);
    }
    for &(name, value) in settings {
        match value.parse() {
            Ok(value) => drop(options.overrides.insert(name.into(), value)),
            Err(_) => drop(options.substitutions.insert(name.into(), value.into())),
        }
    }
    Program::new(source, options)
}

/// Also checks that the linked text stands alone.
#[track_caller]
fn linked(source: &str, files: Files<'_>, settings: &[(&str, &str)]) -> Program {
    let program = link(source, files, settings).unwrap_or_else(|error| panic!("{error}"));
    let alone = Program::new(program.source(), program.options().clone()).unwrap();
    assert_eq!(alone.source(), program.source());
    program
}

#[track_caller]
fn refused(result: Result<Program, CompileError>, kind: CompileErrorKind, start: &str) -> String {
    let error = result.map(|it| it.source().to_owned()).unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().starts_with(start),
        "{:?} {error}",
        error.kind()
    );
    error.to_string()
}

fn parameters(program: &Program) -> Vec<String> {
    program.parameters().iter().map(|it| format!("{}: {}", it.name(), it.ty())).collect()
}

#[test]
fn plain_wgsl_is_left_as_it_is() {
    let source = format!("// import a::b; @if(c)\n{MAIN}");
    assert_eq!(linked(&source, &[], &[]).source(), source);
}

#[test]
fn every_form_of_path_finds_its_declaration() {
    let files = [
        ("a.wesl", "const x = 1; const y = 2; alias Word = u32;"),
        ("b/c.wgsl", "import super::d::w; const z = w + super::super::a::x;"),
        ("b/d.wesl", "\u{feff}const w = 3;"),
        ("package.wesl", "const top = 5;"),
        ("lib/e.wesl", "public import package::f::v; public const u = 7;"),
        ("lib/f.wesl", "@!wildcardable; const v = 6; const t = 8; private const x = 0;"),
    ];
    let source = format!(
        "import package::{{a::{{x, y as why}}, b::c,}}; import super::top; import lib::e::v;
         import lib; import lib::f::*; import package::never::used;
         const_assert x == 1 && why == 2 && c::z == 4 && top == 5 && v == 6 && t == 8;
         const_assert lib :: /* : */ e::u == 7;
         var<private> p: array<package::a::Word, package::a::y>; {MAIN}"
    );
    linked(&source, &files, &[]);
}

#[test]
fn modules_may_import_each_other_and_the_kernel() {
    let files = [
        ("a.wesl", "import package::b::y; const x = y + 1; const base = package::main::seed;"),
        ("b.wesl", "import package::a::base; const y = base + 1;"),
    ];
    linked(&format!("const seed = 1; const_assert package::a::x == 3; {MAIN}"), &files, &[]);
    let files = [("a.wesl", "const x = package::b::y;"), ("b.wesl", "const y = package::a::x;")];
    let cycle = link(&format!("const z = package::a::x; {MAIN}"), &files, &[]).unwrap_err();
    assert!(cycle.kind() == Invalid && cycle.file() != Some("main.wesl"), "{cycle}");
    let files =
        [("a.wesl", "public import package::b::x;"), ("b.wesl", "public import package::a::x;")];
    let cycle = link(&format!("const z = package::a::x; {MAIN}"), &files, &[]).unwrap_err();
    assert!(cycle.to_string().contains("leads back to itself"), "{cycle}");
}

#[test]
fn only_what_is_used_is_linked_with_its_modules_directives_and_assertions() {
    let files = [
        (
            "a.wesl",
            "enable f16; const_assert 1 < 2; fn used() -> f32 { return f32(1h); } fn unused() { package::b::f(); }",
        ),
        ("b.wesl", "const_assert 2 < 1; fn f() {}"),
    ];
    let source = |call| format!("import package::{{a, b}}; fn g() {{ {call}; }} {MAIN}");
    let program = linked(&source("_ = a::used()"), &files, &[]);
    assert!(program.source().contains("1 < 2") && !program.source().contains("unused"));
    refused(link(&source("a::unused()"), &files, &[]), Invalid, "b.wesl:1:");
}

#[test]
fn no_name_captures_another() {
    let files = [
        (
            "a.wesl",
            "const n = 1; const most = max(n, 2); fn step_of() -> f32 { return step(0.0, 1.0); }",
        ),
        ("b.wesl", "const n = 2; fn min(a: i32, b: i32) -> i32 { return a; }"),
        ("workgroup.wesl", "fn f(p: ptr<workgroup, u32>) {}"),
    ];
    let source = "import package::{a, b, workgroup}; const n = 3; const a_n = 4;
        @group(0) @binding(0) var<storage, read_write> max: f32;
        var<workgroup> w: u32;
        fn g(p: ptr<workgroup, u32>) { workgroup::f(p); }
        @compute @workgroup_size(1) fn step() {
            const most = 9;
            const_assert a::n == 1 && b::n == 2 && n == 3 && a_n == 4 && a::most == 2;
            const_assert min(2, 1) == 1;
            max = a::step_of() + f32(b::min(1, 2));
            g(&w);
        }";
    let program = linked(source, &files, &[]);
    assert_eq!((program.entry_point(), parameters(&program)), ("step", vec!["max: f32".into()]));

    let files = [("a.wesl", "fn f() -> i32 { return n; }")];
    let source = format!("const n = 1; fn g() {{ _ = package::a::f(); }} {MAIN}");
    refused(link(&source, &files, &[]), Invalid, "a.wesl:1:24:");
}

#[test]
fn imported_resources_and_overrides_have_plain_names_unless_two_share_one() {
    let files = [
        (
            "a.wesl",
            "override size = 1u; override depth = 1u; override spare = 1;
            struct Cell { mass: f32 } @group(0) @binding(0) var<storage, read_write> cells: Cell;",
        ),
        ("b.wesl", "override size = 1u;"),
    ];
    let source = "import package::{a, b};
        @compute @workgroup_size(a::size, b::size, a::depth) fn main() { a::cells.mass = 1.0; }";
    let settings = [("a::size", "2"), ("b_size", "3"), ("depth", "4"), ("spare", "0")];
    let program = linked(source, &files, &settings);
    assert_eq!(
        (program.workgroup_size(), parameters(&program)),
        ([2, 3, 4], vec!["cells: Cell".into()])
    );
    let error = refused(link(source, &files, &[("size", "2")]), Override, "main.wesl: there is no");
    assert!(error.contains("`a_size`, `b_size`"), "{error}");
}

#[test]
fn errors_name_the_file_the_line_and_the_column() {
    let source = format!("import package::a::f;\n@if(no) const x = 1;\nfn g() {{ f(); }}\n{MAIN}");
    let with = |text| link(&source, &[("a.wesl", text)], &[]);
    let error = with("\r\n@if(no) fn f() {}\r\n@else fn f() { let é = nope; }").unwrap_err();
    assert_eq!((error.file(), error.line(), error.column()), (Some("a.wesl"), Some(3), Some(24)));
    refused(with("fn f( {}"), Invalid, "a.wesl:1:7: expected a name");
    refused(with("fn h() {}"), Import, "main.wesl:1:8: `package::a` does not declare `f`");
    refused(with("private fn f() {}"), Import, "main.wesl:1:8: `f` is private");
    refused(with("fn f() {} import b;"), Invalid, "a.wesl:1:11: an import must come before");
    refused(with("fn f() { super::super::x(); }"), Import, "a.wesl:1:10: `super` leads out");
    refused(with("import package::b::f; fn f() {}"), Import, "a.wesl:1:26: redefinition");
    refused(link(&source, &[], &[]), Import, "main.wesl:1:8: there is no module `package::a`");

    let files = [("a.wesl", "const x = 1;"), ("b.wesl", "const x = 2;")];
    let source = format!("import package::{{a::*, b::*}};\nconst y = x; {MAIN}");
    refused(link(&source, &files, &[]), Import, "main.wesl:2:11: `x` is ambiguous");

    let source = "@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
        if i == 0 { package::a::wait(); } }";
    let error = link(source, &[("a.wesl", "fn wait() { workgroupBarrier(); }")], &[]).unwrap_err();
    assert!(error.to_string().contains("--> main.wesl:1:70"), "{error}");
}

#[test]
fn conditions_apply_to_every_kind_of_node() {
    let source = "@if(a) import package::one::n; @else import package::two::n;
        @if(a) enable f16;
        struct S { @if(a) x: vec2<f16>, @elif(b || false) x: array<u32, 2>, @else x: i32 }
        @group(0) @if(true) @binding(0) var<storage, read_write> s: S;
        @if(!a && !(b)) const_assert n == 2;
        fn f(@if(a) p: u32, @if(b) q: ptr<function, u32>) { @if(b) (*q) = 1; }
        @compute @workgroup_size(n) fn main() {
            var v = 0u;
            _ = s.x;
            @if(a) f(1); @elif(b) { f(&v); } @else if v == 0 { f(); } else if v == 1 {} else {}
            switch v { @if(a) case 0, 1: { f(1); } @else case 0 {} default {} }
            loop { @if(a) f(1); continuing { @if(a) break if true; @else break if v == 0; } }
            for (@if(a) var i = 0; v < 1; v++) {}
            if v == 0 {} @if(a) else { f(1); }
            @if(a) for (var i = 0; i < 1; i++) { f(1); } @else (v)++;
        }";
    let files = [("one.wesl", "const n = 1;"), ("two.wesl", "const n = 2; @if(c) const m = 0;")];
    let form = |settings: &[_]| {
        let program = linked(source, &files, settings);
        (program.workgroup_size()[0], program.parameters()[0].size())
    };
    assert_eq!(form(&[("a", "true"), ("c", "true")]), (1, 4));
    assert_eq!(form(&[("a", "false"), ("b", "1")]), (2, 8));
    assert_eq!(form(&[]), (2, 4));
    refused(link(source, &files, &[("a", "2")]), Override, "main.wesl: flag `a` takes");
    refused(link(source, &files, &[("d", "true")]), Override, "main.wesl: there is no override");
}

#[test]
fn misplaced_conditions_are_refused() {
    for (source, message) in [
        ("fn f() @if(a) {}", "1:9: `@if` cannot be here"),
        ("const x = max(@if(a) 1, 2);", "1:16: `@if` cannot be here"),
        ("fn f() { @if(a) }", "1:11: `@if` cannot be here"),
        ("@if(a) const x = 1; const y = 1; @else const x = 2;", "1:35: `@else` must come"),
        ("@if(a) ; @else ; @elif(b) ;", "1:19: `@elif` must come"),
        ("@if(a == 1) const x = 1;", "1:5: a condition has only"),
        ("@if(a) @if(b) const x = 1;", "1:9: this has a condition already"),
        ("@if const x = 1;", "1:2: expected `(`"),
    ] {
        refused(link(source, &[], &[]), Invalid, &format!("main.wesl:{message}"));
    }
}

#[test]
fn a_source_that_is_cut_short_anywhere_is_an_ordinary_error() {
    let source = "@set(T, vec2<u32>) @if(!a) public import package::{a::{f as g, *}}; enable f16;
        struct S { @if(a) x: u32, @else y: u32 } private fn h() { @if(a) if b {} @else g(); }";
    for end in 0..source.len() {
        let error =
            link(&source[..end], &[("a.wesl", "alias T = f32; fn f() {}")], &[]).unwrap_err();
        assert_ne!(error.kind(), CompileErrorKind::Internal, "{error}");
    }
}

#[test]
fn a_kernel_that_tests_for_subgroups_has_two_forms() {
    let source = |other| {
        format!(
        "@group(0) @binding(0) var<storage, read_write> x: u32;
         @compute @workgroup_size(1) fn main() {{ @if(subgroups) x = subgroupAdd(x); @else {other}; }}"
    )
    };
    let uses_subgroups = |program: &Program| program.features().contains(Feature::Subgroups);
    let program = linked(&source("x++"), &[], &[]);
    assert!(uses_subgroups(&program) && !uses_subgroups(program.without_subgroups().unwrap()));
    let forced = linked(&source("x++"), &[], &[("subgroups", "false")]);
    assert!(!uses_subgroups(&forced) && forced.without_subgroups().is_none());
    refused(link(&source("y++"), &[], &[]), Invalid, "main.wesl:2:");
    refused(link(&source("return"), &[], &[]), Invalid, "main.wesl: `@if(subgroups)` must not");
}

const FOLD: &str = "alias T = f32; const N: u32 = 2; override scale = 1;
    var<private> values: array<T, N>;
    fn combine(a: T, b: T) -> T { return a + b; }
    fn fold() -> T { let max = values[0]; _ = scale; return combine(max, values[N - 1]); }
    fn half(x: T) -> T { return x * 0.5; }
    @group(0) @binding(0) var<storage, read_write> data: array<T>;
    @compute @workgroup_size(N) fn run() { data[0] = fold(); }";

#[test]
fn the_options_replace_aliases_and_functions() {
    let source = "import package::fold; alias T = f32;
        @group(0) @binding(0) var<storage, read_write> out: array<T>;
        @compute @workgroup_size(1) fn main() { out[0] = fold::fold(); }";
    let files = [("fold.wesl", FOLD)];
    let settings = [("T", "vec2h"), ("package::fold::T", "T"), ("fold::combine", "max")];
    let program = linked(source, &files, &settings);
    assert_eq!(parameters(&program), ["out: array<vec2<f16>>"]);
    assert!(program.source().contains("{ return max(a, b); }"), "{}", program.source());

    let with = |name, value| link(source, &files, &[(name, value)]);
    refused(with("T", "u33"), Invalid, "<value of T>:1:1:");
    refused(with("T", "u32; const x = 1"), Invalid, "<value of T>:1:4: expected nothing more");
    refused(with("U", "u32"), Override, "main.wesl: there is no alias or function `U`");
    refused(with("T", "1"), Override, "main.wesl: alias `T` takes a type");
    refused(with("fold::combine", "a + b"), Import, "<value of fold::combine>:1:1: only the name");
}

#[test]
fn an_import_makes_an_instance_of_a_module() {
    let source = "@set(T, u32) @set(combine, either) @set(N, 2 * 2) import package::fold as bits;
        @set(T, vec2<i32>) @set(N, size) @set(values, mine) import package::fold::fold as pairs;
        override size = 3u; var<private> mine: array<vec2i, 8>;
        fn either(a: u32, b: u32) -> u32 { return a | b; }
        const_assert bits::N == 4 && package::fold::N == 2;
        @compute @workgroup_size(1) fn main() {
            let a: u32 = bits::fold(); let b: vec2i = pairs(); let c: f32 = package::fold::fold();
        }";
    let program = linked(source, &[("fold.wesl", FOLD)], &[("scale", "2")]);
    assert_eq!(program.source().matches("override").count(), 2, "{}", program.source());

    let source = "@set(T, u32) import package::fold::half;\nfn f() { _ = half(1); }";
    let error = refused(
        link(&format!("{source} {MAIN}"), &[("fold.wesl", FOLD)], &[]),
        Invalid,
        "fold.wesl:5:",
    );
    assert!(error.contains("main.wesl:1:6"), "{error}");
}

#[test]
fn a_public_import_takes_an_entry_point_from_a_module() {
    let source = "@set(T, i32) @set(N, 8) public import lib::fold::run as sum;";
    let program = linked(source, &[("lib/fold.wesl", FOLD)], &[]);
    assert_eq!((program.entry_point(), program.workgroup_size()), ("sum", [8, 1, 1]));
    assert_eq!(parameters(&program), ["data: array<i32>"]);
}

#[test]
fn instances_without_end_meet_a_limit() {
    let files =
        [("a.wesl", "@set(T, T) import package::a::f as g; alias T = u32; fn f() { g(); }")];
    refused(link("fn h() { package::a::f(); }", &files, &[]), Limit, "a.wesl:1:6:");
}

#[test]
fn the_path_of_an_import_has_a_limit() {
    let source = |names: usize| format!("import {}{{b, c}}; {MAIN}", "a::".repeat(names - 1));
    linked(&source(64), &[], &[]);
    refused(link(&source(65), &[], &[]), Limit, "main.wesl:1:");
}

#[test]
fn dependents_of_an_alias_are_told_apart() {
    let source = format!(
        "alias T = f32; alias Row = array<T, 4>; struct S {{ x: T }}
         var<private> a: T; var<private> b: Row; var<private> c: array<S, 2>; var<private> d: f32; {MAIN}"
    );
    let found = linked(&source, &[], &[]).dependents("T").unwrap();
    let of = ["a", "b", "c", "d", "main"].map(|name| found.get(name).copied());
    assert_eq!(
        of,
        [Some(Dependence::Same), Some(Dependence::Array), Some(Dependence::Other), None, None]
    );
}
