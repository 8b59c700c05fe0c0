//! Copying the functions of `library.wgsl` into the modules that need them.

use std::sync::LazyLock;

use naga::{Block, Expression, Function, Handle, Module, Span, Statement};
use rustc_hash::FxHashMap;

/// The parsed library. A test checks that parsing succeeds.
static SOURCE: LazyLock<Module> = LazyLock::new(|| {
    naga::front::wgsl::parse_str(include_str!("library.wgsl")).unwrap_or_default()
});

/// The library functions that have been copied into one module, by their handles in the library.
#[derive(Default)]
pub(crate) struct Library(FxHashMap<Handle<Function>, Handle<Function>>);

impl Library {
    /// The function `name` in `module`, if the library has one.
    pub(super) fn get(&mut self, name: &str, module: &mut Module) -> Option<Handle<Function>> {
        let original = SOURCE.functions.fetch_if(|it| it.name.as_deref() == Some(name))?;
        Some(self.import(original, module))
    }

    fn import(&mut self, original: Handle<Function>, module: &mut Module) -> Handle<Function> {
        if let Some(&copy) = self.0.get(&original) {
            return copy;
        }
        let mut function = SOURCE.functions[original].clone();
        let parameters = function.arguments.iter_mut().map(|it| &mut it.ty);
        let locals = function.local_variables.iter_mut().map(|(_, it)| &mut it.ty);
        let mut types: Vec<_> = parameters.chain(locals).collect();
        types.extend(function.result.as_mut().map(|it| &mut it.ty));
        for (_, expression) in function.expressions.iter_mut() {
            match expression {
                Expression::Bitcast { ty, .. } | Expression::Compose { ty, .. } => types.push(ty),
                Expression::CallResult(callee) => *callee = self.import(*callee, module),
                _ => {}
            }
        }
        for ty in types {
            *ty = module.types.insert(SOURCE.types[*ty].clone(), Span::UNDEFINED);
        }
        self.redirect_calls(&mut function.body, module);
        let copy = module.functions.append(function, Span::UNDEFINED);
        self.0.insert(original, copy);
        copy
    }

    /// The library has no `switch`, and no call in a continuing block.
    fn redirect_calls(&mut self, block: &mut Block, module: &mut Module) {
        for statement in block.iter_mut() {
            match statement {
                Statement::Call { function, .. } => *function = self.import(*function, module),
                Statement::Block(body) | Statement::Loop { body, .. } => {
                    self.redirect_calls(body, module)
                }
                Statement::If { accept, reject, .. } => {
                    self.redirect_calls(accept, module);
                    self.redirect_calls(reject, module);
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    #[test]
    fn every_function_is_valid_in_another_module() {
        assert!(!SOURCE.functions.is_empty(), "it does not parse");
        for (original, _) in SOURCE.functions.iter() {
            let mut module = Module::default();
            Library::default().import(original, &mut module);
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
        }
    }
}
