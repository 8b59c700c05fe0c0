//! NumPy's `.npy` files. `npyz` reads and writes the header, and the data stays raw bytes, since
//! its type is known only at run time.

use std::io::{self, Write};

use anygpu_compiler::types::Scalar;
use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriteOptions, WriterBuilder};

/// Scalars in row-major order and the host's byte order.
pub(crate) struct Array {
    pub(crate) scalar: Scalar,
    pub(crate) shape: Vec<u64>,
    pub(crate) data: Vec<u8>,
}

impl Array {
    /// Reads a whole file, which must hold `scalar`s.
    pub(crate) fn parse(mut file: Vec<u8>, scalar: Scalar) -> Result<Self> {
        ensure!(
            !file.starts_with(b"PK"),
            "this is an `.npz` archive: save one array with `np.save`"
        );
        // Python 2 wrote a length as `3L`, which npyz does not parse.
        let header_text = file.iter_mut().skip(10).take_while(|byte| **byte != b'}');
        header_text.filter(|byte| **byte == b'L').for_each(|byte| *byte = b' ');

        let mut data = &file[..];
        let header = NpyHeader::from_reader(&mut data)
            .context("this is not an `.npy` file, or its header is damaged")?;
        let (shape, expected) = (header.shape().to_vec(), dtype_of(scalar));
        let DType::Plain(given) = header.dtype() else {
            bail!("the dtype is a structured type, and {scalar} needs {}", dtype_name(&expected));
        };
        let [given_name, name] = [&given, &expected].map(dtype_name);
        ensure!(
            given_name == name,
            "the dtype is {given_name}, and {scalar} needs {name}: use `.astype(\"{name}\")`"
        );

        let needed = shape.iter().fold(scalar.size(), |bytes, &len| bytes.saturating_mul(len));
        let present = data.len() as u64;
        let fault =
            if present < needed { "is truncated" } else { "has more than one array's data" };
        ensure!(
            present == needed,
            "the file {fault}: the shape {shape:?} takes {needed} bytes, and there are {present}"
        );
        file.drain(..file.len() - data.len());

        let width = scalar.size() as usize;
        if given.endianness() != expected.endianness() {
            file.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        let data = match header.order() {
            Order::C => file,
            Order::Fortran => to_row_major(&file, &shape, width),
        };
        Ok(Self { scalar, shape, data })
    }

    pub(crate) fn write(&self, file: impl Write) -> io::Result<()> {
        let header = WriteOptions::new_header_only().dtype(DType::Plain(dtype_of(self.scalar)));
        header.shape(&self.shape).writer(file).write_header_only()?.write_all(&self.data)
    }
}

/// NumPy's type for `scalar`, in the host's byte order.
fn dtype_of(scalar: Scalar) -> TypeStr {
    let kind = match scalar {
        Scalar::F16 | Scalar::F32 | Scalar::F64 => 'f',
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => 'i',
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 | Scalar::Bool => 'u',
    };
    let code = format!("{}{kind}{}", Endianness::of_machine().to_str(), scalar.size());
    code.parse().expect("NumPy has each of WGSL's scalar types")
}

/// What NumPy's users call a type, whatever its byte order: `float32` for `<f4`.
fn dtype_name(dtype: &TypeStr) -> String {
    let kind = match dtype.type_char() {
        TypeChar::Float => "float",
        TypeChar::Int => "int",
        TypeChar::Uint => "uint",
        TypeChar::Complex => "complex",
        TypeChar::Bool => return "bool".to_owned(),
        TypeChar::Object => return "object".to_owned(),
        _ => return format!("`{dtype}`"),
    };
    format!("{kind}{}", dtype.size_field() * 8)
}

/// Reorders column-major `data`, whose scalars have `width` bytes.
fn to_row_major(data: &[u8], shape: &[u64], width: usize) -> Vec<u8> {
    let mut reordered = Vec::with_capacity(data.len());
    for position in 0..(data.len() / width) as u64 {
        // The last axis is the fastest in `position`, and the slowest in `source`.
        let (_, source) = (shape.iter().rev())
            .fold((position, 0), |(rest, source), len| (rest / len, source * len + rest % len));
        reordered.extend_from_slice(&data[source as usize * width..][..width]);
    }
    reordered
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADERS: [&str; 3] = [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (6,), }",
        "{'descr': '>f4', 'fortran_order': True, 'shape': (2, 1, 3L)}",
        "{'descr': [('a', '<f4')], 'fortran_order': True, 'shape': (0, 4294967296, 6)}",
    ];

    fn file(header: &str) -> Vec<u8> {
        let len = (header.len() as u16).to_le_bytes();
        [&b"\x93NUMPY\x01\0"[..], &len, header.as_bytes(), &[7; 24]].concat()
    }

    fn is_read_whole(file: &[u8]) -> bool {
        let Ok(array) = Array::parse(file.to_vec(), Scalar::F32) else { return false };
        let bytes = array.shape.iter().fold(4, |bytes: u64, &len| bytes.saturating_mul(len));
        assert_eq!(array.data.len() as u64, bytes);
        true
    }

    #[test]
    fn fuzz_files_and_headers() {
        anygpu_testkit::fuzz::binary(&HEADERS.map(file), 2000, is_read_whole);
        anygpu_testkit::fuzz::text(&HEADERS, 2000, |header| is_read_whole(&file(header)));
    }
}
