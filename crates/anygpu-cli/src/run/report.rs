//! What `anygpu run` prints.

use std::io::{self, Write};

use anygpu_compiler::types::{Scalar, Type};
use bytemuck::pod_read_unaligned as read;
use half::f16;
use serde::{Serialize, Serializer};

use super::place::Place;

#[derive(Serialize)]
pub(super) struct Report<'k> {
    pub(super) device: String,
    pub(super) entry: &'k str,
    pub(super) compile_seconds: f64,
    /// The median time of the repeated launches, or without `--repeat` the time of the only launch.
    pub(super) median_seconds: f64,
    pub(super) repeat: u32,
    #[serde(serialize_with = "by_name")]
    pub(super) values: Vec<(Place<'k>, Vec<u8>)>,
}

impl Report<'_> {
    /// Writes the values that `--print` asked for, and the times. With `--print` but no `--repeat`,
    /// the times are left out.
    pub(super) fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        for (place, bytes) in &self.values {
            write!(out, "{} = ", place.name)?;
            let mut serializer = serde_json::Serializer::with_formatter(&mut *out, Spaced);
            TypedBytes { ty: place.ty, bytes }.serialize(&mut serializer)?;
            writeln!(out)?;
        }
        let (compile, median) = (self.compile_seconds * 1e3, self.median_seconds * 1e3);
        let launches = match self.repeat {
            0 if !self.values.is_empty() => return Ok(()),
            0 => format!("ran in {median:.3} ms"),
            count => format!("median of {count} more launch(es) {median:.3} ms"),
        };
        writeln!(
            out,
            "`{}` on {}: compiled in {compile:.1} ms, {launches}",
            self.entry, self.device
        )
    }
}

fn by_name<S: Serializer>(values: &[(Place<'_>, Vec<u8>)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(
        values.iter().map(|(place, bytes)| (&place.name, TypedBytes { ty: place.ty, bytes })),
    )
}

/// The value at the start of `bytes`. A runtime-sized array takes all that remain.
struct TypedBytes<'a> {
    ty: &'a Type,
    bytes: &'a [u8],
}

impl Serialize for TypedBytes<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.ty {
            Type::Scalar(scalar) => number(*scalar, &self.bytes[..scalar.size() as usize], to),
            Type::Sequence(all) => {
                let elements = self.bytes.chunks(all.stride as usize);
                let elements = elements.take(all.len.map_or(usize::MAX, |len| len as usize));
                to.collect_seq(elements.map(|bytes| TypedBytes { ty: &all.element, bytes }))
            }
            Type::Struct(record) => to.collect_map(record.members.iter().map(|member| {
                let bytes = &self.bytes[member.offset as usize..];
                (&member.name, TypedBytes { ty: &member.ty, bytes })
            })),
        }
    }
}

fn number<S: Serializer>(scalar: Scalar, bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    match scalar {
        Scalar::I8 => to.serialize_i8(read(bytes)),
        Scalar::U8 => to.serialize_u8(read(bytes)),
        Scalar::I16 => to.serialize_i16(read(bytes)),
        Scalar::U16 => to.serialize_u16(read(bytes)),
        Scalar::I32 => to.serialize_i32(read(bytes)),
        Scalar::I64 => to.serialize_i64(read(bytes)),
        Scalar::U32 | Scalar::Bool => to.serialize_u32(read(bytes)),
        Scalar::U64 => to.serialize_u64(read(bytes)),
        Scalar::F16 => float(read::<f16>(bytes).to_f32(), to),
        Scalar::F32 => float(read::<f32>(bytes), to),
        Scalar::F64 => float(read::<f64>(bytes), to),
    }
}

/// JSON has no number for NaN or an infinity, and `null` would not tell them apart.
fn float<S: Serializer>(
    value: impl Serialize + Into<f64> + Copy,
    to: S,
) -> Result<S::Ok, S::Error> {
    let wide: f64 = value.into();
    if wide.is_finite() { value.serialize(to) } else { to.collect_str(&wide) }
}

/// JSON on one line, with a space after each comma and colon.
struct Spaced;

impl serde_json::ser::Formatter for Spaced {
    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        if first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
