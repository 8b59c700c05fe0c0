//! Writing a Rust type as WGSL.
//!
//! Rust aligns an array as its element, where WGSL aligns a vector to its size. So each part is
//! written for the alignment that its place has, and is a vector only if that is enough.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use anygpu_compiler::types::Scalar;
use anygpu_hal::naga::keywords::wgsl::RESERVED;

use super::shape::{Field, Node, Shape, WORD, pack_into};

/// The WGSL that some Rust types need, from [`Layout::declare_wgsl`](crate::Layout::declare_wgsl).
///
/// It displays as its [directives](Self::directives) and then its [structs](Self::structs), to
/// start a kernel's source with. Each struct appears once, however many types hold it.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    extensions: BTreeSet<&'static str>,
    structs: Vec<Struct>,
}

#[derive(Clone, Debug)]
struct Struct {
    rust_name: &'static str,
    name: String,
    body: String,
}

/// A WGSL type.
struct Written {
    text: String,
    size: u64,
    alignment: u64,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    Scalar(Scalar),
    Vector(Scalar, u64),
    Other,
}

struct Member {
    name: String,
    offset: u64,
    ty: Written,
}

/// A failure says why WGSL has no such type.
type Outcome<T> = Result<T, String>;

impl Declarations {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The `enable` directives for `f16` and `f64`, if either is used. WGSL wants directives first,
    /// so source that has its own goes between these and the structs.
    pub fn directives(&self) -> String {
        self.extensions.iter().map(|name| format!("enable {name};\n")).collect()
    }

    /// The declarations of the structs.
    pub fn structs(&self) -> String {
        self.structs.iter().map(|it| format!("struct {} {{\n{}}}\n", it.name, it.body)).collect()
    }

    pub(super) fn add(&mut self, shape: Shape) -> Outcome<String> {
        let mut extended = self.clone();
        let written = extended.element(shape, u64::MAX)?;
        *self = extended;
        Ok(written.text)
    }

    /// A type whose stride in an array is the size of `shape`.
    fn element(&mut self, shape: Shape, alignment: u64) -> Outcome<Written> {
        self.write(shape, alignment_at(shape.size, alignment))
    }

    /// A type of the same size as `shape`, which needs no more than `alignment`.
    fn write(&mut self, shape: Shape, alignment: u64) -> Outcome<Written> {
        if shape.size == 0 {
            return Err("it has no bytes".to_owned());
        }
        match shape.node {
            _ if needs_packing(shape) => words(shape.is_packable(), shape.size, alignment),
            Node::Array { element, .. } if needs_packing(*element) => {
                words(element.is_packable(), shape.size, alignment)
            }
            Node::Array { element, len } => {
                Ok(self.element(*element, alignment)?.repeat(len, alignment))
            }
            Node::Struct { name, fields } => {
                self.structure(name, fields, shape.size, alignment_at(shape.size, alignment))
            }
            Node::Scalar(scalar) => {
                self.extensions.extend(extension(scalar));
                Written::scalar(scalar, alignment)
            }
        }
    }

    fn structure(
        &mut self,
        rust_name: &'static str,
        fields: &[Field],
        size: u64,
        alignment: u64,
    ) -> Outcome<Written> {
        let members = self.members(fields, alignment)?;
        let alignment = members.iter().map(|it| it.ty.alignment).max().unwrap_or(1);
        let body = body(&members, size, alignment);
        let text = self.name(rust_name, body);
        Ok(Written { text, size, alignment, form: Form::Other })
    }

    fn members(&mut self, fields: &[Field], alignment: u64) -> Outcome<Vec<Member>> {
        let fields: Vec<_> = fields.iter().copied().filter(|it| it.shape.size > 0).collect();
        let mut members = Vec::new();
        for sharing in fields.chunk_by(|_, next| !next.offset.is_multiple_of(WORD)) {
            let is_packed = sharing.len() > 1 && sharing.iter().any(|it| needs_packing(it.shape));
            for run in sharing.chunks(if is_packed { sharing.len() } else { 1 }) {
                members.push(self.member(run, alignment)?);
            }
        }
        // WGSL puts the first member at the start, so only a member can make room there.
        match members.first().map(|it| it.offset) {
            None => return Err("it is all padding".to_owned()),
            Some(0) => {}
            Some(gap) => {
                let scalar = if gap.min(alignment) < WORD { Scalar::F16 } else { Scalar::U32 };
                let ty = self.write(Shape::of_scalar(scalar), alignment)?;
                members.insert(0, Member { name: "_padding".to_owned(), offset: 0, ty });
            }
        }
        Ok(members)
    }

    /// The member for one field, or for several that are packed together.
    fn member(&mut self, run: &[Field], alignment: u64) -> Outcome<Member> {
        let name = run.iter().map(|it| it.name).collect::<Vec<_>>().join("_");
        let (offset, end) = (run[0].offset, run[run.len() - 1].end());
        let alignment = alignment_at(offset, alignment);
        let ty = match run {
            [only] => self.write(only.shape, alignment),
            _ => words(pack_into(run, end - offset), end - offset, alignment),
        };
        let ty = ty.map_err(|why| format!("in `{}`, {why}", run[0].name))?;
        Ok(Member { name, offset, ty })
    }

    /// The name of a struct, which is declared unless it has been already.
    fn name(&mut self, rust_name: &'static str, body: String) -> String {
        let is_same = |it: &&Struct| it.rust_name == rust_name && it.body == body;
        if let Some(earlier) = self.structs.iter().find(is_same) {
            return earlier.name.clone();
        }
        // WGSL forbids two underscores at the start, and all that it predeclares is in lower case.
        let stem = rust_name.trim_start_matches('_');
        let name = match stem {
            _ if !stem.starts_with(char::is_alphabetic) => format!("Struct{rust_name}"),
            _ if stem.starts_with(char::is_lowercase) => format!("{stem}_"),
            _ => unreserved(stem),
        };
        let name = unique(name, |name| self.structs.iter().any(|it| it.name == name));
        self.structs.push(Struct { rust_name, name: name.clone(), body });
        name
    }
}

impl fmt::Display for Declarations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.directives(), self.structs())
    }
}

impl Written {
    fn scalar(scalar: Scalar, alignment: u64) -> Outcome<Self> {
        let size = scalar.size();
        if alignment < size {
            return Err(format!(
                "its {scalar} is aligned to {alignment} byte(s), and needs {size}"
            ));
        }
        Ok(Self { text: scalar.to_string(), size, alignment: size, form: Form::Scalar(scalar) })
    }

    /// `len` of it, as a vector or a matrix if there is one that needs no more than `alignment`.
    fn repeat(self, len: u64, alignment: u64) -> Self {
        let (size, is_short) = (self.size * len, (2..=4).contains(&len));
        let (text, alignment, form) = match self.form {
            Form::Scalar(scalar) if is_short && size.next_power_of_two() <= alignment => {
                (format!("vec{len}<{scalar}>"), size.next_power_of_two(), Form::Vector(scalar, len))
            }
            Form::Vector(scalar @ (Scalar::F16 | Scalar::F32 | Scalar::F64), rows) if is_short => {
                (format!("mat{len}x{rows}<{scalar}>"), self.alignment, Form::Other)
            }
            _ => (format!("array<{}, {len}>", self.text), self.alignment, Form::Other),
        };
        Self { text, size, alignment, form }
    }
}

/// The alignment at `offset` bytes from a place that has `alignment`.
fn alignment_at(offset: u64, alignment: u64) -> u64 {
    1_u64.checked_shl(offset.trailing_zeros()).map_or(alignment, |it| it.min(alignment))
}

/// Whether WGSL can hold it only as a part of some words.
fn needs_packing(shape: Shape) -> bool {
    shape.has_small_integer() && !shape.size.is_multiple_of(WORD)
}

/// The words that take the place of small scalars. `is_packable` says that nothing is among them.
fn words(is_packable: bool, bytes: u64, alignment: u64) -> Outcome<Written> {
    if !is_packable || !bytes.is_multiple_of(WORD) || alignment < WORD {
        return Err("8-bit and 16-bit integers must fill aligned 32-bit words".to_owned());
    }
    let word = Written::scalar(Scalar::U32, alignment)?;
    Ok(if bytes == WORD { word } else { word.repeat(bytes / WORD, alignment) })
}

fn extension(scalar: Scalar) -> Option<&'static str> {
    match scalar {
        Scalar::F16 => Some("f16"),
        Scalar::F64 => Some("wgpu_f64"),
        _ => None,
    }
}

/// A line for each member. One has `@size` if WGSL would leave less room after it than Rust does.
fn body(members: &[Member], size: u64, alignment: u64) -> String {
    let followers = members.iter().skip(1).map(|it| (it.offset, it.ty.alignment));
    let (mut body, mut names) = (String::new(), BTreeSet::new());
    for (member, (next, alignment)) in members.iter().zip(followers.chain([(size, alignment)])) {
        let Member { name, offset, ty } = member;
        let attribute = match (offset + ty.size).next_multiple_of(alignment) == next {
            true => String::new(),
            false => format!("@size({}) ", next - offset),
        };
        let name = match name.starts_with(|it: char| it.is_ascii_digit()) {
            true => format!("field{name}"),
            false => unreserved(name),
        };
        let name = unique(name, |name| names.contains(name));
        _ = writeln!(body, "    {attribute}{name}: {},", ty.text);
        names.insert(name);
    }
    body
}

fn unreserved(name: &str) -> String {
    [name, if RESERVED.contains(&name) { "_" } else { "" }].concat()
}

/// `wanted`, with a number after it if it is taken.
fn unique(wanted: String, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{}_{number}", wanted.trim_end_matches('_')));
    let mut candidates = std::iter::once(wanted.clone()).chain(numbered);
    candidates.find(|it| !is_taken(it)).unwrap_or_default()
}
