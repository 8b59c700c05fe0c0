//! The `Layout` derive.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Member, parse_quote};

pub(crate) fn derive(mut input: DeriveInput) -> syn::Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(syn::Error::new(input.ident.span(), "only a struct can derive `Layout`"));
    };
    let members = data.fields.members().zip(&data.fields);
    let fields = members.filter(|(member, _)| !is_padding(member)).map(|(member, field)| {
        let (ty, title) = (&field.ty, title(&member));
        quote_spanned! {ty.span()=>
            ::anygpu::__private::Field::new(
                #title,
                ::core::mem::offset_of!(Self, #member),
                <#ty as ::anygpu::Layout>::SHAPE,
            )
        }
    });
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::anygpu::Layout));
    }
    let (name, title) = (&input.ident, input.ident.unraw().to_string());
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        impl #parameters ::anygpu::Layout for #name #arguments #bounds {
            const SHAPE: ::anygpu::__private::Shape = ::anygpu::__private::Shape::of_struct(
                #title,
                ::core::mem::size_of::<Self>(),
                &[#(#fields),*],
            );
        }
    })
}

fn title(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(number) => number.index.to_string(),
    }
}

fn is_padding(member: &Member) -> bool {
    title(member).starts_with('_')
}
