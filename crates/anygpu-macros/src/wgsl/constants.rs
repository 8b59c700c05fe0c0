//! A Rust constant for each of the file's.

use std::collections::BTreeSet;

use anygpu_compiler::types::{Scalar, Type};
use anygpu_compiler::{Constant, ConstantValue};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::names::{identifier, upper_snake_case};
use super::types::Types;

/// `taken` has the names of the module's other values.
pub(super) fn generate(
    constants: &[Constant],
    mut taken: BTreeSet<String>,
    types: &mut Types,
) -> TokenStream {
    let mut constants: Vec<_> = constants.iter().filter(|it| has_rust_type(&it.ty)).collect();
    // Of `n` and `N`, it is `N` that keeps its name.
    constants.sort_by_key(|it| it.name != upper_snake_case(&it.name));
    let definitions = constants.into_iter().map(|constant| {
        let mut name = upper_snake_case(&constant.name);
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        let doc = match constant.is_override {
            true => {
                format!("The override `{}`, as this module's functions have it.", constant.name)
            }
            false => format!("WGSL's `{}`.", constant.name),
        };
        let (name, ty) = (identifier(&name), types.of(&constant.ty, &quote!()));
        let value = expression(&constant.ty, &constant.value);
        quote! {
            #[doc = #doc]
            #[allow(dead_code, clippy::approx_constant, clippy::large_const_arrays)]
            pub const #name: #ty = #value;
        }
    });
    definitions.collect()
}

/// A struct with a `bool` is not plain data, so Rust gets no such struct.
fn has_rust_type(ty: &Type) -> bool {
    fn has_bool(ty: &Type) -> bool {
        match ty {
            Type::Scalar(scalar) => *scalar == Scalar::Bool,
            Type::Sequence(all) => has_bool(&all.element),
            Type::Struct(record) => record.members.iter().any(|it| has_bool(&it.ty)),
        }
    }
    match ty {
        Type::Scalar(_) => true,
        Type::Sequence(all) => has_rust_type(&all.element),
        Type::Struct(_) => !has_bool(ty),
    }
}

/// `value` as the type that [`Types::of`] gives.
fn expression(ty: &Type, value: &ConstantValue) -> TokenStream {
    match (ty, value) {
        (Type::Scalar(scalar), ConstantValue::Scalar(bits)) => literal(*scalar, *bits),
        (Type::Scalar(scalar), _) => literal(*scalar, 0),
        (Type::Sequence(all), ConstantValue::Parts(parts)) => {
            let elements = parts.iter().map(|part| in_array(&all.element, part));
            quote!([#(#elements),*])
        }
        (Type::Sequence(all), zero) => {
            let len = Literal::u32_unsuffixed(all.len.unwrap_or(0));
            let element = in_array(&all.element, zero);
            quote!([#element; #len])
        }
        (Type::Struct(record), _) => {
            let members = record.members.iter().zip(parts(value)).filter(|it| !it.0.is_padding());
            let members = members.map(|(member, part)| expression(&member.ty, part));
            let name = identifier(&record.name);
            quote!(#name::new(#(#members),*))
        }
    }
}

/// `value` as the type that [`Types::in_array`] gives.
fn in_array(ty: &Type, value: &ConstantValue) -> TokenStream {
    match ty {
        Type::Sequence(vector) if ty.size() < ty.stride() => {
            let scalars = parts(value).take(4).map(|part| expression(&vector.element, part));
            quote!([#(#scalars),*])
        }
        _ => expression(ty, value),
    }
}

/// The parts of `value`, and then zeros without end.
fn parts(value: &ConstantValue) -> impl Iterator<Item = &ConstantValue> {
    let listed = if let ConstantValue::Parts(parts) = value { &parts[..] } else { &[] };
    listed.iter().chain(std::iter::repeat(&ConstantValue::Zero))
}

fn literal(scalar: Scalar, bits: u64) -> TokenStream {
    let (half, word) = (bits as u16, bits as u32);
    let (single, double) = (f32::from_bits(word), f64::from_bits(bits));
    let literal = match scalar {
        Scalar::Bool => return (bits != 0).to_token_stream(),
        Scalar::F16 => return quote!(::anygpu::f16::from_bits(#half)),
        Scalar::F32 if !single.is_finite() => {
            return quote!(::core::primitive::f32::from_bits(#word));
        }
        Scalar::F64 if !double.is_finite() => {
            return quote!(::core::primitive::f64::from_bits(#bits));
        }
        Scalar::F32 => Literal::f32_unsuffixed(single),
        Scalar::F64 => Literal::f64_unsuffixed(double),
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => Literal::u64_unsuffixed(bits),
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => {
            let unused = 64 - 8 * scalar.size();
            Literal::i64_unsuffixed((bits << unused).cast_signed() >> unused)
        }
    };
    literal.to_token_stream()
}
