//! A function for an entry point, and a module of the same name for what it needs.

use anygpu_compiler::{Parameter, ParameterKind, Program};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::generics::{Element, Generics};
use super::names::{identifier, variable};
use super::types::{Types, element_of, is_words};

pub(super) fn generate(program: &Program, generics: &Generics, types: &mut Types) -> TokenStream {
    let (title, name) = (program.entry_point(), identifier(program.entry_point()));
    let bound =
        |parameter: &Parameter| match (identifier(parameter.name()), generics.element(parameter)) {
            (name, Element::Generic(ty)) => quote!(#name<#ty>),
            (name, Element::Fixed | Element::Unknown) => quote!(#name),
        };
    let names: Vec<_> = program.declared_parameters().map(bound).collect();
    let variables: Vec<_> = program.declared_parameters().map(|it| variable(it.name())).collect();
    let (traits, descriptions): (Vec<_>, Vec<_>) =
        program.declared_parameters().map(|it| parameter(program, it, generics, types)).unzip();
    // A WGSL parameter may have any of these names, so ours are hygienic.
    let [kernel, on, grid, groups] =
        ["kernel", "on", "grid", "groups"].map(|it| Ident::new(it, Span::mixed_site()));

    let arguments = quote!(::anygpu::__private::List([#(&#variables),*]));
    let aliases = generics.of(title);
    let alias_names = aliases.iter().map(|it| it.unraw().to_string());
    let (declared, passed) = (quote!(#(#aliases: ::anygpu::Layout),*), quote!(::<#(#aliases),*>));
    let kept = match aliases[..] {
        [] => quote!({
            static KERNEL: ::std::sync::OnceLock<::anygpu::Kernel> = ::std::sync::OnceLock::new();
            &KERNEL
        }),
        _ => quote!({
            static KERNELS: ::anygpu::__private::KernelsByType = ::anygpu::__private::KernelsByType::new();
            KERNELS.of::<(#(#aliases,)*)>()
        }),
    };
    let [x, y, z] = program.workgroup_size();
    let function_doc = format!(
        "Queues `{title}` on a device or a stream, in workgroups of {x} × {y} × {z}.\n\n{}",
        descriptions.concat()
    );
    let module_doc = format!("What goes with [`{title}`]({title}()).");
    let outer = outer_scope(1);
    quote! {
        #[doc = #function_doc]
        #[allow(dead_code, non_camel_case_types, non_snake_case, clippy::too_many_arguments)]
        pub fn #name<#declared>(
            #on: &impl ::anygpu::Launcher,
            #grid: ::anygpu::Grid,
            #(#variables: impl #name::takes::#names,)*
        ) -> ::anygpu::Result<()> {
            self::#name::launch #passed(self::#name::kernel #passed()?, #on, #grid, #(#variables,)*)
        }

        #[doc = #module_doc]
        #[allow(dead_code, non_camel_case_types, non_snake_case, clippy::too_many_arguments)]
        pub mod #name {
            /// The invocations in a workgroup of [`kernel`], on each axis.
            pub const WORKGROUP_SIZE: [::core::primitive::u32; 3] = [#x, #y, #z];

            /// The kernel that the function launches.
            pub fn kernel<#declared>() -> ::anygpu::Result<&'static ::anygpu::Kernel> {
                ::anygpu::__private::build_once(#kept, self::builder #passed)
            }

            /// Starts another, such as one whose overrides are chosen at run time.
            pub fn builder<#declared>() -> ::anygpu::KernelBuilder<'static> {
                #outer __builder().entry_point(#title)#(.alias_to::<#aliases>(#alias_names))*
            }

            /// As the function, with a kernel from [`builder`].
            pub fn launch<#declared>(
                #kernel: &::anygpu::Kernel,
                #on: &impl ::anygpu::Launcher,
                #grid: ::anygpu::Grid,
                #(#variables: impl self::takes::#names,)*
            ) -> ::anygpu::Result<()> {
                ::anygpu::Launcher::launch(#on, #kernel, #grid, #arguments)
            }

            /// As the function, over as many workgroups as the first three `u32`s of `groups` say
            /// when the launch's turn comes.
            pub fn indirect<'groups, #declared>(
                #on: &impl ::anygpu::Launcher,
                #groups: impl ::core::convert::Into<::anygpu::View<'groups, ::core::primitive::u32>>,
                #(#variables: impl self::takes::#names,)*
            ) -> ::anygpu::Result<()> {
                self::launch_indirect #passed(self::kernel #passed()?, #on, #groups, #(#variables,)*)
            }

            /// As [`indirect`], with a kernel from [`builder`].
            pub fn launch_indirect<'groups, #declared>(
                #kernel: &::anygpu::Kernel,
                #on: &impl ::anygpu::Launcher,
                #groups: impl ::core::convert::Into<::anygpu::View<'groups, ::core::primitive::u32>>,
                #(#variables: impl self::takes::#names,)*
            ) -> ::anygpu::Result<()> {
                ::anygpu::Launcher::launch_indirect(#on, #kernel, #groups, #arguments)
            }

            /// What each parameter takes.
            #[allow(non_camel_case_types)]
            pub mod takes {
                #(#traits)*
            }
        }
    }
}

/// Generates a trait for the arguments that `parameter` accepts, and a line for the function's
/// documentation. Each parameter has its own trait so that the error for a wrong argument can quote
/// its declaration.
fn parameter(
    program: &Program,
    parameter: &Parameter,
    generics: &Generics,
    types: &mut Types,
) -> (TokenStream, String) {
    let (ty, kind) = (parameter.ty(), parameter.kind());
    let generic = match generics.element(parameter) {
        Element::Fixed => None,
        Element::Generic(alias) => Some(alias),
        Element::Unknown => return checked_at_launch(parameter),
    };
    let mut rust_type = |scope: TokenStream| match (kind, element_of(ty)) {
        _ if generic.is_some() => Some(quote!(#generic)),
        (ParameterKind::Uniform | ParameterKind::Immediate, _) => Some(types.of(ty, &scope)),
        (_, element) => element.map(|it| types.in_array(&it, &scope)),
    };
    let shown = rust_type(outer_scope(0))
        .map(|it| it.to_string().replace(' ', "").replace(';', "; "))
        .map(|it| it.replace("::anygpu::", "").replace("::core::primitive::", ""));
    let element = rust_type(outer_scope(2)).unwrap_or(quote!(::anygpu::__private::Mixed));
    let (bound, takes) = match (kind, shown) {
        (ParameterKind::Read, Some(it)) => ("Read", format!("a `&Buffer<{it}>` or a view of one")),
        (ParameterKind::Read, None) => ("Read", "an `Untyped` buffer or view".to_owned()),
        (ParameterKind::ReadWrite, Some(it)) => {
            ("ReadWrite", format!("a `&mut Buffer<{it}>` or a mutable view of one"))
        }
        (ParameterKind::ReadWrite, None) => {
            ("ReadWrite", "an `Untyped` mutable buffer or view".to_owned())
        }
        (ParameterKind::Uniform, it) => {
            ("Uniform", format!("a value of type `{}`, or a buffer of one", it.unwrap_or_default()))
        }
        (_, it) => ("Immediate", format!("a value of type `{}`", it.unwrap_or_default())),
    };
    let is_buffer = matches!(kind, ParameterKind::Read | ParameterKind::ReadWrite);
    let takes =
        match is_buffer && generic.is_none() && element_of(ty).is_some_and(|it| is_words(&it)) {
            true => format!("{takes}, or smaller elements in `Packed`"),
            false => takes,
        };
    let (title, name, bound) =
        (parameter.name(), identifier(parameter.name()), format_ident!("{bound}"));
    let (doc, message) =
        (format!("`{title}` takes {takes}."), format!("`{title}` takes {takes}, not `{{Self}}`"));
    let note = program.declaration(parameter).replace('{', "{{").replace('}', "}}");
    let definition = quote! {
        #[doc = #doc]
        #[diagnostic::on_unimplemented(message = #message, label = "this argument", note = #note)]
        pub trait #name<#generic>: ::anygpu::Argument {}

        #[diagnostic::do_not_recommend]
        impl<__Argument: ::anygpu::__private::#bound<#element>, #generic> self::#name<#generic> for __Argument {}
    };
    (definition, format!("- {doc}\n"))
}

/// As [`parameter`], where the type has no one Rust spelling, such as a struct that holds a `T`.
fn checked_at_launch(parameter: &Parameter) -> (TokenStream, String) {
    let (title, name) = (parameter.name(), identifier(parameter.name()));
    let doc = format!("`{title}` takes any argument of its layout, which the launch checks.");
    let definition = quote! {
        #[doc = #doc]
        pub trait #name: ::anygpu::Argument {}

        impl<__Argument: ::anygpu::Argument> self::#name for __Argument {}
    };
    (definition, format!("- {doc}\n"))
}

/// The path prefix that leads to the user's module from generated code `depth` modules inside it.
fn outer_scope(depth: usize) -> TokenStream {
    (0..depth).map(|_| quote!(super::)).collect()
}
