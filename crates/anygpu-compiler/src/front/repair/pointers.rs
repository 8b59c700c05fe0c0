//! Pointer parameters into storage, uniform and workgroup memory, which naga does not allow.
//!
//! A function is copied for each variable, and each path into it, that its callers point at. The
//! copy takes the path's indices in place of the pointer, and follows the path itself.

use naga::{AddressSpace, Expression, FunctionArgument, GlobalVariable, Handle, Span, Type};

use super::copy::{Copier, Value};
use crate::CompileErrorKind;
use crate::error::Diagnostic;

/// What a pointer argument points at, but for the values of its indices.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Target {
    variable: Handle<GlobalVariable>,
    path: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Fixed(u32),
    /// By an argument of this type.
    Index(Handle<Type>),
}

impl Copier<'_, '_> {
    /// Adds to `arguments` what stands for `given`, and tells its target if the callee needs one.
    pub(super) fn pass(
        &mut self,
        given: Value,
        parameter: &FunctionArgument,
        arguments: &mut Vec<Value>,
        call: Span,
    ) -> Result<Option<Target>, Diagnostic> {
        let expected = self.module().types[parameter.ty].inner.clone();
        if matches!(
            expected.pointer_space(),
            None | Some(AddressSpace::Function | AddressSpace::Private)
        ) {
            arguments.push(given);
            return Ok(None);
        }
        let mismatch = || {
            let name = parameter.name.as_deref().unwrap_or_default();
            let message = format!("the argument for `{name}` is not a pointer of that type");
            Diagnostic::new(CompileErrorKind::Invalid, message).at(call, "")
        };
        let found = self.type_of(given)?;
        let types = &self.module().types;
        if !types[found].inner.non_struct_equivalent(&expected, types) {
            return Err(mismatch());
        }

        let (mut pointer, mut path, first_index) = (given, Vec::new(), arguments.len());
        loop {
            match self.new.expressions[pointer] {
                Expression::AccessIndex { base, index } => {
                    path.push(Step::Fixed(index));
                    pointer = base;
                }
                Expression::Access { base, index } => {
                    path.push(Step::Index(self.type_of(index)?));
                    arguments.push(index);
                    pointer = base;
                }
                Expression::GlobalVariable(variable) => {
                    path.reverse();
                    arguments[first_index..].reverse();
                    return Ok(Some(Target { variable, path }));
                }
                _ => return Err(mismatch()),
            }
        }
    }

    /// Declares the indices of `target` as parameters, and gives the pointer that they lead to.
    pub(super) fn receive(&mut self, target: &Target, span: Span) -> Value {
        let variable = self.add(Expression::GlobalVariable(target.variable), span);
        target.path.iter().fold(variable, |base, step| match *step {
            Step::Fixed(index) => self.emit(Expression::AccessIndex { base, index }, span),
            Step::Index(ty) => {
                let index =
                    self.parameter(FunctionArgument { name: None, ty, binding: None }, span);
                self.emit(Expression::Access { base, index }, span)
            }
        })
    }
}
