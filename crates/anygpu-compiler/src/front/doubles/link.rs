//! Replacing the stand-ins by calls into the library.

use std::sync::LazyLock;

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Arena, Block, Expression, Function, Handle, Module, Range, Span, Statement, TypeInner};

use super::stand_in::Calls;
use crate::build::{Builder, ScalarCounts, Unsupported, Value};
use crate::copy::{Copier, Old};
use crate::library::Library;
use crate::walk::operands;

/// The name of a function from `f64` to `f64` that returns its argument, and that no kernel can
/// declare. A backend whose compiler rearranges sums must keep it from seeing through this.
pub const ROUNDED: &str = "anygpu::rounded";

/// Starts the name of each of the library's functions.
const PREFIX: &str = "anygpu::";

/// Whether `function` is one that computes a built-in function of an `f64`, or helps to.
pub fn is_from_f64_library(function: &Function) -> bool {
    function.name.as_ref().is_some_and(|name| name.starts_with(PREFIX))
}

/// The parsed library. A test checks that parsing succeeds.
static SOURCE: LazyLock<Module> = LazyLock::new(|| {
    let mut module = naga::front::wgsl::parse_str(include_str!("library.wgsl")).unwrap_or_default();
    for (_, function) in module.functions.iter_mut() {
        if matches!(function.name.as_deref(), Some("to_words" | "to_double")) {
            define_as_bitcast(function);
        }
        function.name = function.name.take().map(|name| format!("{PREFIX}{name}"));
    }
    module
});

/// Makes `function` return the bits of its argument.
fn define_as_bitcast(function: &mut Function) {
    let Some(ty) = function.result.as_ref().map(|result| result.ty) else { return };
    let mut add = |expression| function.expressions.append(expression, Span::UNDEFINED);
    let expr = add(Expression::FunctionArgument(0));
    let bits = add(Expression::Bitcast { expr, ty });
    let emit = Statement::Emit(Range::new_from_bounds(bits, bits));
    function.body = Block::from_vec(vec![emit, Statement::Return { value: Some(bits) }]);
}

/// `source`, which has one entry point, with `calls` made into the library. `None` if there are none.
pub(crate) fn link(
    source: &Module,
    info: &ModuleInfo,
    calls: &Calls,
) -> Result<Option<Module>, Unsupported> {
    if calls.is_empty() {
        return Ok(None);
    }
    // A function must come after those that it calls, so they are all added again.
    let mut module = Module { functions: Arena::new(), ..source.clone() };
    let (mut counts, mut library, mut callees) =
        (ScalarCounts::default(), Library::new(&SOURCE), Vec::new());
    let mut copy = |module: &mut Module, callees: &[_], old, info| {
        let new = Builder::new(module, &mut counts, old);
        Linker { new, info, calls, callees, library: &mut library }.copy_function()
    };
    for (handle, old) in source.functions.iter() {
        let function = copy(&mut module, &callees, old, &info[handle])?;
        callees.push(module.functions.append(function, source.functions.get_span(handle)));
    }
    let entry_point = &source.entry_points[0].function;
    module.entry_points[0].function =
        copy(&mut module, &callees, entry_point, info.get_entry_point(0))?;
    Ok(Some(module))
}

struct Linker<'a> {
    new: Builder<'a>,
    info: &'a FunctionInfo,
    calls: &'a Calls,
    /// The new handle of each function that this one may call.
    callees: &'a [Handle<Function>],
    library: &'a mut Library,
}

impl Linker<'_> {
    /// Evaluates the stand-in `old` by calling the library's `name` for each component.
    fn call_library(&mut self, old: Old, name: &str) -> Result<Value, Unsupported> {
        let function = self.library.get(&format!("{PREFIX}{name}_f64"), self.new.module);
        let function = function.ok_or_else(|| self.new.unsupported("this function of an `f64`"))?;
        let (_, given) = operands(&self.new.original.expressions[old]);
        let given: Vec<_> = given.into_iter().map(|it| self.value(it)).collect::<Result<_, _>>()?;
        let ty = self.new.type_handle(&self.info[old].ty);
        let TypeInner::Vector { size, .. } = self.new.module.types[ty].inner else {
            return Ok(self.new.call_for_value(function, given));
        };
        let components = (0..size as u32).map(|index| {
            let arguments = given.iter().map(|&it| self.new.member(it, index)).collect();
            self.new.call_for_value(function, arguments)
        });
        let components = components.collect();
        Ok(self.new.emit(Expression::Compose { ty, components }))
    }
}

impl<'a> Copier<'a> for Linker<'a> {
    type Error = Unsupported;

    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.new
    }

    fn statement(&mut self, statement: &Statement) -> Result<Option<Statement>, Unsupported> {
        self.copy_statement(statement)
    }

    fn evaluate(&mut self, old: Old) -> Result<(), Unsupported> {
        let value = match self.calls.get(self.new.original, old) {
            Some(name) => self.call_library(old, name)?,
            None => self.copy_expression(old, Self::value).map(|copy| self.new.emit(copy))?,
        };
        self.new.values.insert(old, value);
        Ok(())
    }

    fn call(
        &mut self,
        callee: Handle<Function>,
        arguments: &[Old],
        result: Option<Old>,
    ) -> Result<(), Unsupported> {
        let arguments = arguments.iter().map(|&it| self.value(it)).collect::<Result<_, _>>()?;
        self.new.call(self.callees[callee.index()], arguments, result);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_parses_and_has_its_barrier() {
        let text = include_str!("library.wgsl");
        naga::front::wgsl::parse_str(text).map_err(|error| error.emit_to_string(text)).unwrap();
        assert!(Library::new(&SOURCE).get(ROUNDED, &mut Module::default()).is_some());
    }
}
