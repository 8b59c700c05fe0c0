//! Rust types that are laid out as WGSL's are.

use std::collections::BTreeMap;

use anygpu_compiler::types::{Scalar, SequenceKind, Struct, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::names::{identifier, variable};

/// The structs that the parameters so far have needed, by name.
#[derive(Default)]
pub(super) struct Types(BTreeMap<String, TokenStream>);

/// The element type of a buffer that can be passed for `ty`, if there is a single one.
pub(super) fn element_of(ty: &Type) -> Option<Type> {
    match ty {
        Type::Sequence(array) if array.kind == SequenceKind::Array => Some(array.element.clone()),
        Type::Struct(record) if ty.tail().is_some() => match &record.members[..] {
            [only] => element_of(&only.ty),
            members => {
                let scalar = plain_scalar(&members.first()?.ty)?;
                members
                    .iter()
                    .all(|it| plain_scalar(&it.ty) == Some(scalar))
                    .then_some(Type::Scalar(scalar))
            }
        },
        _ => Some(ty.clone()),
    }
}

/// The scalar that `ty` is, or is an array of.
fn plain_scalar(ty: &Type) -> Option<Scalar> {
    match ty {
        Type::Scalar(scalar) => Some(*scalar),
        Type::Sequence(array) if array.kind == SequenceKind::Array => plain_scalar(&array.element),
        _ => None,
    }
}

/// Whether `ty` is a `u32` or an `i32`, or a vector or an array of them without gaps.
pub(super) fn is_words(ty: &Type) -> bool {
    match ty {
        Type::Scalar(scalar) => matches!(scalar, Scalar::I32 | Scalar::U32),
        Type::Sequence(all) => ty.size() == ty.stride() && is_words(&all.element),
        Type::Struct(_) => false,
    }
}

impl Types {
    pub(super) fn into_definitions(self) -> TokenStream {
        self.0.into_values().collect()
    }

    /// The Rust type for one `ty`. `scope` is the path from where the type is written to the module
    /// that has the structs.
    pub(super) fn of(&mut self, ty: &Type, scope: &TokenStream) -> TokenStream {
        match ty {
            Type::Scalar(Scalar::F16) => quote!(::anygpu::f16),
            Type::Scalar(scalar) => {
                // A struct may have a primitive's name.
                let name = format_ident!("{scalar}");
                quote!(::core::primitive::#name)
            }
            Type::Sequence(all) => {
                let (element, len) = (
                    self.in_array(&all.element, scope),
                    Literal::u32_unsuffixed(all.len.unwrap_or(0)),
                );
                quote!([#element; #len])
            }
            Type::Struct(record) => {
                if !self.0.contains_key(&record.name) {
                    let definition = self.define(record, ty.size());
                    self.0.insert(record.name.clone(), definition);
                }
                let name = identifier(&record.name);
                quote!(#scope #name)
            }
        }
    }

    /// As [`Self::of`], but filling the stride, so that a `vec3` has a fourth scalar.
    pub(super) fn in_array(&mut self, ty: &Type, scope: &TokenStream) -> TokenStream {
        match ty {
            Type::Sequence(vector) if ty.size() < ty.stride() => {
                let scalar = self.of(&vector.element, scope);
                quote!([#scalar; 4])
            }
            _ => self.of(ty, scope),
        }
    }

    fn define(&mut self, record: &Struct, size: u64) -> TokenStream {
        let (mut fields, mut named, mut padding) =
            (Vec::new(), Vec::<(Ident, TokenStream)>::new(), Vec::new());
        let ends = record.members.iter().skip(1).map(|it| it.offset).chain([size]);
        for (member, end) in record.members.iter().zip(ends) {
            let mut filled = member.offset;
            if !member.is_padding() {
                let (name, ty) = (identifier(&member.name), self.of(&member.ty, &quote!()));
                let doc = format!("A `{}`, at byte {}.", member.ty, member.offset);
                fields.push(quote!(#[doc = #doc] pub #name: #ty));
                named.push((name, ty));
                filled += member.ty.size();
            }
            if filled < end {
                let (name, bytes) =
                    (format_ident!("_padding_{filled}"), Literal::u64_unsuffixed(end - filled));
                fields.push(quote!(#[doc(hidden)] pub #name: [::core::primitive::u8; #bytes]));
                padding.push(quote!(#name: [0; #bytes]));
            }
        }
        let (name, title) = (identifier(&record.name), &record.name);
        let doc = format!("WGSL's `{title}`, with its padding.");
        let (names, types): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let labels = record.members.iter().filter(|it| !it.is_padding()).map(|it| &it.name);
        let variables: Vec<_> = labels.clone().map(|it| variable(it)).collect();
        quote! {
            #[doc = #doc]
            #[allow(dead_code, non_camel_case_types, non_snake_case)]
            #[derive(Clone, Copy, ::anygpu::Layout, ::anygpu::__private::bytemuck::Pod, ::anygpu::__private::bytemuck::Zeroable)]
            #[bytemuck(crate = "::anygpu::__private::bytemuck")]
            #[repr(C)]
            pub struct #name {
                #(#fields,)*
            }

            #[allow(dead_code, non_snake_case, clippy::too_many_arguments, clippy::redundant_field_names)]
            impl #name {
                /// Takes the members in order.
                pub const fn new(#(#variables: #types),*) -> Self {
                    Self { #(#names: #variables,)* #(#padding,)* }
                }
            }

            impl ::core::default::Default for #name {
                fn default() -> Self {
                    ::anygpu::__private::bytemuck::Zeroable::zeroed()
                }
            }

            impl ::core::cmp::PartialEq for #name {
                fn eq(&self, _other: &Self) -> ::core::primitive::bool {
                    true #(&& self.#names == _other.#names)*
                }
            }

            impl ::core::fmt::Debug for #name {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.debug_struct(#title)#(.field(#labels, &self.#names))*.finish()
                }
            }
        }
    }
}
