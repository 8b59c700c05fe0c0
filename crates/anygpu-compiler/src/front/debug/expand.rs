//! Declares the log, and writes the code that fills it.
//!
//! Each invocation claims its words with an atomic, so no two write the same one. Nothing that is
//! read from the log reaches the kernel's own code, so that stays as uniform as it was.

use naga::{
    AddressSpace, ArraySize, AtomicFunction, BinaryOperator, Binding, BuiltIn, Expression,
    FunctionArgument, GlobalVariable, Handle, Literal, MemoryDecorations, Module, ResourceBinding,
    Scalar, Span, Statement, StorageAccess, StructMember, Type, TypeInner, VectorSize,
};

use super::statements::{edit, replace_all};
use crate::build::{Builder, Value};
use crate::debug::{Field, Log, RECORD_WORDS, Site};
use crate::error::Diagnostic;
use crate::type_table::TypeTable;
use crate::walk::{functions, statements};
use crate::{Parameter, ParameterKind};

/// WGSL keeps names that start so from the kernel's own variables.
const NAME: &str = "__debug_log";
const VEC3U: TypeInner = TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 };

type Variable = Handle<GlobalVariable>;

/// Replaces the statements that [`flatten`](super::flatten) left in a module with one entry point.
/// If there are any, this returns the log, and its parameter, which is bound after all others.
pub(in crate::front) fn expand(
    module: &mut Module,
    sites: Vec<Site>,
) -> Result<Option<(Log, Parameter)>, Diagnostic> {
    let (mut prints, mut asserts) = (false, false);
    for function in functions(module).take_while(|_| !sites.is_empty()) {
        for (statement, _) in statements(&function.body) {
            if let Statement::DebugPrintf { arguments, .. } = statement {
                let is_assertion = is_assertion(&sites, &function.expressions[arguments[0]]);
                *if is_assertion { &mut asserts } else { &mut prints } = true;
            }
        }
    }
    if !prints && !asserts {
        return Ok(None);
    }
    let binding = free_binding(module)?;
    let log = declare_log(module, binding, prints);
    let invocation = asserts.then(|| keep_invocation(module));
    replace_all(module, |it| matches!(it, Statement::DebugPrintf { .. }), &mut |new, call| {
        let Statement::DebugPrintf { arguments: words, .. } = call else { return Ok(()) };
        let log = new.declare(Expression::GlobalVariable(log));
        match invocation.filter(|_| is_assertion(&sites, &new.function.expressions[words[0]])) {
            Some(invocation) => note_failure(new, log, words[0], invocation),
            None => append(new, log, &words),
        }
        Ok(())
    })?;

    let ty = TypeTable::new(module).get(module.global_variables[log].ty).cloned();
    let ty = ty.ok_or_else(|| Diagnostic::unsupported("the debug log", Span::UNDEFINED))?;
    let mut parameter = Parameter::unbound(NAME.to_owned(), ParameterKind::ReadWrite, ty);
    let binding = (binding.group, binding.binding);
    parameter.binding = Some(binding);
    Ok(Some((Log { sites, binding, prints, asserts }, parameter)))
}

fn is_assertion(sites: &[Site], number: &Expression) -> bool {
    matches!(*number, Expression::Literal(Literal::U32(number))
        if matches!(sites[number as usize - 1], Site::Assertion(_)))
}

/// The binding after the last one in use.
fn free_binding(module: &Module) -> Result<ResourceBinding, Diagnostic> {
    let globals = &module.global_variables;
    let last = globals.iter().filter_map(|(handle, it)| Some((it.binding?, handle))).max();
    let Some((last, handle)) = last else { return Ok(ResourceBinding { group: 0, binding: 0 }) };
    let binding = last.binding.checked_add(1).ok_or_else(|| {
        let message = "`debugPrintf` and `assert` need the binding after the last one";
        Diagnostic::limit(message, globals.get_span(handle))
    })?;
    Ok(ResourceBinding { binding, ..last })
}

fn add_type(module: &mut Module, name: Option<&str>, inner: TypeInner) -> Handle<Type> {
    module.types.insert(Type { name: name.map(str::to_owned), inner }, Span::UNDEFINED)
}

fn add_variable(module: &mut Module, space: AddressSpace, ty: Handle<Type>) -> Variable {
    let memory_decorations = MemoryDecorations::empty();
    let variable =
        GlobalVariable { name: None, space, binding: None, ty, init: None, memory_decorations };
    module.global_variables.append(variable, Span::UNDEFINED)
}

fn declare_log(module: &mut Module, binding: ResourceBinding, prints: bool) -> Variable {
    let word = add_type(module, None, TypeInner::Scalar(Scalar::U32));
    let atomic = add_type(module, None, TypeInner::Atomic(Scalar::U32));
    let header =
        Field::ALL.map(|it| (format!("{it:?}"), if it.is_atomic() { atomic } else { word }));
    let records = prints.then(|| {
        let array = TypeInner::Array { base: word, size: ArraySize::Dynamic, stride: 4 };
        ("Records".to_owned(), add_type(module, None, array))
    });
    let members = header.into_iter().chain(records).zip((0..).step_by(4));
    let members: Vec<_> = members
        .map(|((name, ty), offset)| StructMember { name: Some(name), ty, binding: None, offset })
        .collect();
    let span = 4 * members.len() as u32;
    let ty = add_type(module, Some("DebugLog"), TypeInner::Struct { members, span });
    let access = StorageAccess::LOAD | StorageAccess::STORE;
    let log = add_variable(module, AddressSpace::Storage { access }, ty);
    let variable = &mut module.global_variables[log];
    (variable.name, variable.binding) = (Some(NAME.to_owned()), Some(binding));
    log
}

/// A private variable that the entry point sets to its global id, for any function to read.
fn keep_invocation(module: &mut Module) -> Variable {
    let ty = add_type(module, None, VEC3U);
    let variable = add_variable(module, AddressSpace::Private, ty);
    edit(module, module.functions.len(), |new, body| {
        let id = global_id(new, ty);
        let pointer = new.declare(Expression::GlobalVariable(variable));
        new.store(pointer, id);
        new.function.body.extend_block(body);
    });
    variable
}

/// An entry point may take a built-in value only once, by itself or in a struct.
fn global_id(new: &mut Builder<'_>, ty: Handle<Type>) -> Value {
    let binding = Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId));
    let taken =
        new.function.arguments.iter().zip(0..).find_map(|(argument, position)| {
            match &new.module.types[argument.ty].inner {
                TypeInner::Struct { members, .. } => {
                    Some((position, Some(members.iter().position(|it| it.binding == binding)?)))
                }
                _ => (argument.binding == binding).then_some((position, None)),
            }
        });
    let Some((position, member)) = taken else {
        return new.parameter(FunctionArgument { name: None, ty, binding });
    };
    let argument = new.declare(Expression::FunctionArgument(position));
    member.map_or(argument, |index| new.member(argument, index as u32))
}

/// Adds to a counter, and returns what that held before.
fn count(new: &mut Builder<'_>, log: Value, field: Field, amount: u32) -> Value {
    let (pointer, value) = (new.member(log, field as u32), new.u32(amount));
    let ty = new.unnamed_type(TypeInner::Scalar(Scalar::U32));
    let result = new.declare(Expression::AtomicResult { ty, comparison: false });
    new.push(Statement::Atomic { pointer, fun: AtomicFunction::Add, value, result: Some(result) });
    result
}

fn note_failure(new: &mut Builder<'_>, log: Value, site: Value, invocation: Variable) {
    let (earlier, zero) = (count(new, log, Field::Failures, 1), new.u32(0));
    let is_first = new.binary(earlier, BinaryOperator::Equal, zero);
    new.if_then(is_first, |new| {
        let pointer = new.declare(Expression::GlobalVariable(invocation));
        let id = new.load(pointer);
        let [x, y, z] = [0, 1, 2].map(|axis| new.member(id, axis));
        for (field, value) in [(Field::Site, site), (Field::X, x), (Field::Y, y), (Field::Z, z)] {
            let pointer = new.member(log, field as u32);
            new.store(pointer, value);
        }
    });
}

fn append(new: &mut Builder<'_>, log: Value, words: &[Value]) {
    let len = words.len() as u32;
    let if_at_most = |new: &mut Builder<'_>, (start, limit), write: &dyn Fn(&mut Builder<'_>)| {
        let limit = new.u32(limit);
        let condition = new.binary(start, BinaryOperator::LessEqual, limit);
        let accept = new.nested(write);
        let reject = new.nested(|new| _ = count(new, log, Field::Dropped, 1));
        new.push(Statement::If { condition, accept, reject });
    };
    // Nothing is claimed once the log is full, so that the counter cannot wrap.
    let claimed = new.member(log, Field::Claimed as u32);
    let claimed = new.load(claimed);
    if_at_most(new, (claimed, RECORD_WORDS), &|new| {
        let start = count(new, log, Field::Claimed, len);
        if_at_most(new, (start, RECORD_WORDS - len), &|new| {
            let base = new.member(log, Field::ALL.len() as u32);
            for (offset, &word) in (0..).zip(words) {
                let offset = new.u32(offset);
                let index = new.binary(start, BinaryOperator::Add, offset);
                let pointer = new.emit(Expression::Access { base, index });
                new.store(pointer, word);
            }
        });
    });
}
