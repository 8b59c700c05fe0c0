//! One entry point, checked and ready for any backend.

use naga::valid::ModuleInfo;

use crate::checked::Checked;
use crate::error::Diagnostic;
use crate::limits::MAX_INLINED_LOCAL_BYTES;
use crate::{
    CompileError, CompileErrorKind, Constant, Features, Options, Parameter, Target, Variant,
    catch_quietly, front, ir, lower, on_large_stack, passes,
};

impl Options {
    fn run_front_end<T: Send>(
        &self,
        source: &str,
        work: impl FnOnce() -> Result<T, Diagnostic> + Send,
    ) -> Result<T, CompileError> {
        on_large_stack(|| without_panic(work))
            .unwrap_or_else(|cause| {
                Err(Diagnostic::new(CompileErrorKind::Internal, cause.to_string()))
            })
            .map_err(|diagnostic| self.render(diagnostic, source))
    }

    fn render(&self, diagnostic: Diagnostic, source: &str) -> CompileError {
        diagnostic.render(self.label.as_deref().unwrap_or("wgsl"), source)
    }
}

/// A valid kernel within the [limits](crate::limits), with its overrides applied.
#[derive(Debug)]
pub struct Program {
    source: String,
    options: Options,
    variant: Variant,
    checked: Checked,
}

impl Program {
    /// Parses and checks `source`.
    pub fn new(source: &str, options: Options) -> Result<Self, CompileError> {
        let source = strip_byte_order_mark(source);
        let checked = options.run_front_end(source, || front::check(source, &options, &[]))?;
        Ok(Self { source: source.to_owned(), options, variant: Variant::default(), checked })
    }

    /// The same kernel for another kind of launch. It fails if the kernel cannot take that form.
    pub fn with_variant(&self, variant: Variant) -> Result<Self, CompileError> {
        let Self { source, options, .. } = self;
        let check = || front::check(source, options, &variant.passing);
        let checked = options.run_front_end(source, check)?;
        Ok(Self { source: source.clone(), options: options.clone(), variant, checked })
    }

    /// The kind of launch that it is for.
    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// Checks each compute entry point of `source`. It is an error if there is none.
    pub fn each(source: &str, options: &Options) -> Result<Vec<Self>, CompileError> {
        let source = strip_byte_order_mark(source);
        let names = options.run_front_end(source, || front::entry_points(source))?;
        let unnamed = names.is_empty().then_some(None);
        let named = |entry_point| Self::new(source, Options { entry_point, ..options.clone() });
        names.into_iter().map(Some).chain(unnamed).map(named).collect()
    }

    /// The source text, without a byte-order mark.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The entry point's name.
    pub fn entry_point(&self) -> &str {
        &self.checked.entry_point().name
    }

    /// Invocations in a workgroup, on each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.checked.entry_point().workgroup_size
    }

    /// Bytes of workgroup memory, with each variable rounded up to 16.
    pub fn workgroup_bytes(&self) -> u64 {
        self.checked.workgroup_bytes
    }

    /// What a launch must supply: resources in (group, binding) order, then the immediate.
    pub fn parameters(&self) -> &[Parameter] {
        &self.checked.parameters
    }

    /// The optional parts of WGSL that it uses.
    pub fn features(&self) -> Features {
        self.checked.features
    }

    /// The constants and overrides of the whole source, whether or not the entry point uses them.
    pub fn constants(&self) -> Result<Vec<Constant>, CompileError> {
        self.options.run_front_end(&self.source, || front::constants(&self.source, &self.options))
    }

    /// The optimised and verified IR. Call it [on a large stack](on_large_stack).
    pub fn lower(&self, target: Target) -> Result<ir::Function, CompileError> {
        let verified = |function: ir::Function| match function.verify() {
            Ok(()) => Ok(function),
            Err(broken) => {
                let message = format!("the compiler made invalid code: {broken}");
                Err(Diagnostic::new(CompileErrorKind::Internal, message))
            }
        };
        let unchecked = self.options.unchecked;
        let lower = || {
            (lower::lower(&self.checked, target, &self.options).and_then(verified))
                .map(|function| passes::run(function, target, unchecked))
                .map(|function| match target {
                    Target::Gpu { .. } if self.variant.is_indirect => {
                        passes::indirect::run(function, target, self.parameters().len())
                    }
                    _ => function,
                })
                .and_then(verified)
                .and_then(within_local_memory)
        };
        without_panic(lower).map_err(|diagnostic| self.render(diagnostic))
    }

    /// Renders a diagnostic whose spans refer to the [module](Self::module), and not to the source.
    fn render(&self, diagnostic: Diagnostic) -> CompileError {
        let original = diagnostic.map_spans(|span| self.checked.source_map.original(span));
        self.options.render(original, &self.source)
    }

    /// The kernel as a naga module. It has one entry point, no overrides, and nothing unreachable.
    pub fn module(&self) -> (&naga::Module, &ModuleInfo) {
        (&self.checked.module, &self.checked.info)
    }

    /// Where `parameter` is declared, in the form of a compile error.
    pub fn declaration(&self, parameter: &Parameter) -> String {
        let globals = &self.checked.module.global_variables;
        let named = globals.iter().filter(|(_, it)| it.name.as_deref() == Some(parameter.name()));
        let spans = named.map(|(handle, _)| (globals.get_span(handle), String::new()));
        self.annotate("it is declared here", spans, [])
    }

    /// `message` in the form of a compile error, with the source at each span of the
    /// [module](Self::module).
    pub fn annotate<'a>(
        &self,
        message: &str,
        labels: impl IntoIterator<Item = (naga::Span, String)>,
        notes: impl IntoIterator<Item = &'a str>,
    ) -> String {
        let bare = Diagnostic::new(CompileErrorKind::Invalid, message);
        let labelled = labels.into_iter().fold(bare, |all, (span, label)| all.at(span, label));
        let noted = notes.into_iter().fold(labelled, Diagnostic::note);
        self.render(noted).to_string()
    }
}

fn strip_byte_order_mark(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}

fn without_panic<T>(work: impl FnOnce() -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    catch_quietly(work).unwrap_or_else(|text| {
        Err(Diagnostic::new(CompileErrorKind::Internal, format!("the compiler panicked: {text}")))
    })
}

/// Checks the limit on local memory. This comes last, since only optimisation shows which variables
/// and copies stay in memory.
fn within_local_memory(function: ir::Function) -> Result<ir::Function, Diagnostic> {
    let accessed = function.accessed_memories().into_iter().map(|id| function.memory(id));
    let private = accessed.filter(|memory| memory.space == ir::Space::Private);
    match private.map(|memory| u64::from(memory.size)).sum() {
        ..=MAX_INLINED_LOCAL_BYTES => Ok(function),
        bytes => {
            let message = format!(
                "inlining needs {bytes} bytes of local memory; the limit is {MAX_INLINED_LOCAL_BYTES}"
            );
            Err(Diagnostic::new(CompileErrorKind::Limit, message))
        }
    }
}
