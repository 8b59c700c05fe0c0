//! A function for an entry point, and a module of the same name for what it needs.

use anygpu_compiler::{OverrideValue, Parameter, ParameterKind, Program};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::LitStr;

use super::names::{identifier, variable};
use super::types::{Types, element_of, is_words};

pub(super) fn generate(program: &Program, label: &LitStr, types: &mut Types) -> TokenStream {
    let (title, name) = (program.entry_point(), identifier(program.entry_point()));
    let names: Vec<_> = program.declared_parameters().map(|it| identifier(it.name())).collect();
    let variables: Vec<_> = program.declared_parameters().map(|it| variable(it.name())).collect();
    let (traits, descriptions): (Vec<_>, Vec<_>) =
        program.declared_parameters().map(|it| parameter(program, it, types)).unzip();
    // A WGSL parameter may have any of these names, so ours are hygienic.
    let [kernel, on, grid, groups] =
        ["kernel", "on", "grid", "groups"].map(|it| Ident::new(it, Span::mixed_site()));

    let arguments = quote!(::anygpu::__private::List([#(&#variables),*]));
    let overrides = program.options().overrides.iter().map(|(name, value)| match value {
        OverrideValue::Bool(truth) => quote!(.set(#name, #truth)),
        OverrideValue::Integer(integer) => quote!(.set(#name, #integer)),
        OverrideValue::Float(float) => quote!(.set(#name, #float)),
    });
    let [x, y, z] = program.workgroup_size();
    let function_doc = format!(
        "Queues `{title}` on a device or a stream, in workgroups of {x} × {y} × {z}.\n\n{}",
        descriptions.concat()
    );
    let module_doc = format!("What goes with [`{title}`]({title}()).");
    let outer = outer_scope(1);
    quote! {
        #[doc = #function_doc]
        #[allow(dead_code, non_snake_case, clippy::too_many_arguments)]
        pub fn #name(
            #on: &impl ::anygpu::Launcher,
            #grid: ::anygpu::Grid,
            #(#variables: impl #name::takes::#names,)*
        ) -> ::anygpu::Result<()> {
            self::#name::launch(self::#name::kernel()?, #on, #grid, #(#variables,)*)
        }

        #[doc = #module_doc]
        #[allow(dead_code, non_snake_case, clippy::too_many_arguments)]
        pub mod #name {
            /// The invocations in a workgroup of [`kernel`], on each axis.
            pub const WORKGROUP_SIZE: [::core::primitive::u32; 3] = [#x, #y, #z];

            /// The kernel that the function launches.
            pub fn kernel() -> ::anygpu::Result<&'static ::anygpu::Kernel> {
                static KERNEL: ::std::sync::OnceLock<::anygpu::Kernel> = ::std::sync::OnceLock::new();
                ::anygpu::__private::build_once(&KERNEL, self::builder)
            }

            /// Starts another, such as one whose overrides are chosen at run time.
            pub fn builder() -> ::anygpu::KernelBuilder<'static> {
                ::anygpu::Kernel::builder(#outer WGSL).label(#label).entry_point(#title)#(#overrides)*
            }

            /// As the function, with a kernel from [`builder`].
            pub fn launch(
                #kernel: &::anygpu::Kernel,
                #on: &impl ::anygpu::Launcher,
                #grid: ::anygpu::Grid,
                #(#variables: impl self::takes::#names,)*
            ) -> ::anygpu::Result<()> {
                ::anygpu::Launcher::launch(#on, #kernel, #grid, #arguments)
            }

            /// As the function, over as many workgroups as the first three `u32`s of `groups` say
            /// when the launch's turn comes.
            pub fn indirect<'groups>(
                #on: &impl ::anygpu::Launcher,
                #groups: impl ::core::convert::Into<::anygpu::View<'groups, ::core::primitive::u32>>,
                #(#variables: impl self::takes::#names,)*
            ) -> ::anygpu::Result<()> {
                self::launch_indirect(self::kernel()?, #on, #groups, #(#variables,)*)
            }

            /// As [`indirect`], with a kernel from [`builder`].
            pub fn launch_indirect<'groups>(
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
fn parameter(program: &Program, parameter: &Parameter, types: &mut Types) -> (TokenStream, String) {
    let (ty, kind) = (parameter.ty(), parameter.kind());
    let mut rust_type = |scope: TokenStream| match (kind, element_of(ty)) {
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
    let takes = match is_buffer && element_of(ty).is_some_and(|it| is_words(&it)) {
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
        pub trait #name: ::anygpu::Argument {}

        #[diagnostic::do_not_recommend]
        impl<__Argument: ::anygpu::__private::#bound<#element>> self::#name for __Argument {}
    };
    (definition, format!("- {doc}\n"))
}

/// The path prefix that leads to the user's module from generated code `depth` modules inside it.
fn outer_scope(depth: usize) -> TokenStream {
    (0..depth).map(|_| quote!(super::)).collect()
}
