//! Rewriting one function.
//!
//! An expression may only refer to earlier ones, so nothing can be inserted in place: the function
//! is copied, in the order that it runs.

mod arithmetic;
mod bounds;
mod zeroing;

use std::mem;

use anygpu_compiler::build::{Builder, Source, Value};
use anygpu_compiler::{Program, operands};
use anygpu_hal::Result;
use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Barrier, BinaryOperator, Binding, Block, BuiltIn, Expression, Function,
    FunctionArgument, GlobalVariable, Handle, Module, Statement, SwitchCase, Type, TypeInner,
};
use rustc_hash::FxHashMap;

use super::header::{FIRST_GROUP_MEMBER, GRID_MEMBER, HeaderVariable};
use super::{Library, Quirks, SubgroupBarrier, loops};
use crate::device::unsupported;

/// An expression of the function being copied.
type Old = Handle<Expression>;

/// What a function is a part of.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub(super) program: &'a Program,
    pub(super) header: &'a HeaderVariable,
    pub(super) quirks: Quirks,
    /// The new handle of each function that this one may call.
    pub(super) callees: &'a [Handle<Function>],
    pub(super) is_entry: bool,
}

/// Where a view is in its binding, in elements.
#[derive(Clone, Copy)]
struct View {
    skipped: Value,
    len: Value,
}

struct Rewriter<'a> {
    around: Surroundings<'a>,
    source: &'a Module,
    library: &'a mut Library,
    old: &'a Function,
    info: &'a FunctionInfo,
    new: Builder<'a>,
    values: FxHashMap<Old, Value>,
    /// For each pointer into a runtime-sized array, whether it is within the view.
    guards: FxHashMap<Old, Value>,
    views: FxHashMap<Handle<GlobalVariable>, View>,
    parameters: Vec<FunctionArgument>,
    /// What the function's body takes each of its own parameters to be.
    arguments: Vec<Value>,
}

pub(super) fn rewrite<'a>(
    around: Surroundings<'a>,
    (old, info): (&'a Function, &'a FunctionInfo),
    new: Builder<'a>,
    library: &'a mut Library,
) -> Result<Function> {
    let mut rewriter = Rewriter {
        around,
        source: around.program.module().0,
        library,
        old,
        info,
        new,
        values: FxHashMap::default(),
        guards: FxHashMap::default(),
        views: FxHashMap::default(),
        parameters: old.arguments.clone(),
        arguments: Vec::new(),
    };
    rewriter.prologue();
    if around.is_entry && !around.program.options().unchecked {
        rewriter.zero_workgroup_memory();
    }
    rewriter.statements(&old.body)?;
    for (handle, local) in old.local_variables.iter() {
        rewriter.new.locals[handle].init =
            local.init.map(|init| rewriter.value(init)).transpose()?;
    }
    // A name makes the Metal and HLSL writers keep a value in a variable, as the source did.
    let named = old.named_expressions.iter().filter_map(|(handle, name)| {
        let value = *rewriter.values.get(handle)?;
        (!old.expressions[*handle].needs_pre_emit()).then(|| (value, name.clone()))
    });
    Ok(Function {
        name: old.name.clone(),
        arguments: rewriter.parameters,
        result: old.result.clone(),
        named_expressions: named.collect(),
        local_variables: rewriter.new.locals,
        expressions: rewriter.new.expressions,
        body: rewriter.new.block,
        diagnostic_filter_leaf: old.diagnostic_filter_leaf,
    })
}

impl<'a> Rewriter<'a> {
    /// Reads the header once, outside any loop.
    fn prologue(&mut self) {
        for &(variable, member) in &self.around.header.views {
            if !self.info[variable].is_empty() {
                let view = self.header(member);
                let [skipped, len] = [0, 1].map(|index| self.new.member(view, index));
                self.views.insert(variable, View { skipped, len });
            }
        }
        // A helper may take the same struct as the entry point does, already corrected.
        let is_entry = self.around.is_entry;
        for (index, argument) in (0..).zip(&self.old.arguments) {
            let given = self.new.declare(Expression::FunctionArgument(index));
            let seen =
                if is_entry { self.input(given, argument.ty, &argument.binding) } else { given };
            self.arguments.push(seen);
        }
    }

    fn header(&mut self, member: u32) -> Value {
        let header = self.new.declare(Expression::GlobalVariable(self.around.header.handle));
        let pointer = self.new.member(header, member);
        self.new.load(pointer)
    }

    /// An entry point's argument as it would be in a dispatch of the whole grid.
    fn input(&mut self, given: Value, ty: Handle<Type>, binding: &Option<Binding>) -> Value {
        if let TypeInner::Struct { members, .. } = &self.source.types[ty].inner {
            let components = (0..).zip(members).map(|(index, member)| {
                let given = self.new.member(given, index);
                self.input(given, member.ty, &member.binding)
            });
            let components = components.collect();
            return self.new.emit(Expression::Compose { ty, components });
        }
        let before = match binding.as_ref().and_then(Binding::to_built_in) {
            Some(BuiltIn::NumWorkGroups) => return self.header(GRID_MEMBER),
            Some(BuiltIn::WorkGroupId) => self.header(FIRST_GROUP_MEMBER),
            Some(BuiltIn::GlobalInvocationId) => {
                let components =
                    self.around.program.workgroup_size().map(|size| self.new.u32(size)).into();
                let size = self.new.emit(Expression::Compose { ty, components });
                let first_group = self.header(FIRST_GROUP_MEMBER);
                self.new.binary(first_group, BinaryOperator::Multiply, size)
            }
            _ => return given,
        };
        self.new.binary(given, BinaryOperator::Add, before)
    }

    fn statements(&mut self, block: &Block) -> Result<()> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn block(&mut self, block: &Block) -> Result<Block> {
        self.nested(|this| this.statements(block))
    }

    fn nested(&mut self, build: impl FnOnce(&mut Self) -> Result<()>) -> Result<Block> {
        let outer = mem::take(&mut self.new.block);
        build(self)?;
        Ok(mem::replace(&mut self.new.block, outer))
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        let rewritten = match statement {
            Statement::Emit(range) => {
                return range.clone().try_for_each(|old| {
                    let value = self.evaluate(old)?;
                    self.values.insert(old, value);
                    Ok(())
                });
            }
            Statement::Block(body) => Statement::Block(self.block(body)?),
            Statement::If { condition, accept, reject } => Statement::If {
                condition: self.value(*condition)?,
                accept: self.block(accept)?,
                reject: self.block(reject)?,
            },
            Statement::Switch { selector, cases } => {
                let selector = self.value(*selector)?;
                let cases = cases.iter().map(|&SwitchCase { value, ref body, fall_through }| {
                    Ok(SwitchCase { value, body: self.block(body)?, fall_through })
                });
                Statement::Switch { selector, cases: cases.collect::<Result<_>>()? }
            }
            Statement::Loop { body, continuing, break_if } => {
                let ends = loops::provably_ends(self.source, self.old, body, continuing);
                let bound = (!ends).then(|| loops::Bound::start(&mut self.new));
                Statement::Loop {
                    body: self.nested(|this| {
                        if let Some(bound) = bound {
                            bound.spend(&mut this.new);
                        }
                        this.statements(body)
                    })?,
                    continuing: self.block(continuing)?,
                    break_if: break_if.map(|condition| self.value(condition)).transpose()?,
                }
            }
            Statement::Call { function, arguments, result } => {
                return self.call(*function, arguments, *result);
            }
            &Statement::ControlBarrier(Barrier::SUB_GROUP) => {
                match self.around.quirks.subgroup_barrier {
                    SubgroupBarrier::Whole => Statement::ControlBarrier(Barrier::SUB_GROUP),
                    SubgroupBarrier::MemoryOnly => Statement::MemoryBarrier(Barrier::SUB_GROUP),
                    SubgroupBarrier::Fences => {
                        Statement::MemoryBarrier(Barrier::WORK_GROUP | Barrier::STORAGE)
                    }
                }
            }
            _ => return self.simple_statement(statement),
        };
        self.new.push(rewritten);
        Ok(())
    }

    /// naga's SPIR-V writer panics on an argument such as `&list[i]`. A copy that is written back
    /// does as well, since WGSL forbids the callee any other way to memory that is written.
    fn call(
        &mut self,
        function: Handle<Function>,
        given: &[Old],
        result: Option<Old>,
    ) -> Result<()> {
        let (mut arguments, mut copies) = (Vec::new(), Vec::new());
        for &old in given {
            let (argument, ty) = (self.value(old)?, self.type_of(old));
            let is_part = !self.old.expressions[old].needs_pre_emit();
            let Some(pointee) = ty.pointer_base_type().filter(|_| is_part) else {
                arguments.push(argument);
                continue;
            };
            let Some(space @ (AddressSpace::Function | AddressSpace::Private)) = ty.pointer_space()
            else {
                return Err(unsupported("passing a pointer to shared memory"));
            };
            let pointee = self.new.type_handle(&pointee);
            let copy = self.new.temporary(space, pointee);
            self.new.copy(copy, Source::Memory(argument), pointee);
            arguments.push(copy);
            copies.push((argument, copy, pointee));
        }
        let function = self.around.callees[function.index()];
        let result = result.map(|old| {
            let value = self.new.declare(Expression::CallResult(function));
            self.values.insert(old, value);
            value
        });
        self.new.push(Statement::Call { function, arguments, result });
        for (original, copy, ty) in copies {
            self.new.copy(original, Source::Memory(copy), ty);
        }
        Ok(())
    }

    fn simple_statement(&mut self, old: &Statement) -> Result<()> {
        let mut copy = old.clone();
        let unknown = || unsupported(format!("the statement {old:?}"));
        for operand in operands::of_statement(&mut copy).ok_or_else(unknown)? {
            *operand = self.value(*operand)?;
        }
        let (guard, result) = match old {
            Statement::Store { pointer, .. } => (self.guards.get(pointer), None),
            Statement::Atomic { pointer, result, .. } => (self.guards.get(pointer), *result),
            _ => (None, None),
        };
        match (guard.copied(), result) {
            (None, _) => self.new.push(copy),
            (Some(guard), None) => self.new.when(guard, |new| new.push(copy)),
            (Some(guard), Some(result)) => self.guarded_atomic(guard, copy, result)?,
        }
        Ok(())
    }

    /// What stands for `old`. One that no `Emit` covers is copied when it is first needed.
    fn value(&mut self, old: Old) -> Result<Value> {
        if let Some(&value) = self.values.get(&old) {
            return Ok(value);
        }
        let value = match self.copy(old)? {
            Expression::FunctionArgument(index) => self.arguments[index as usize],
            copy => self.new.declare(copy),
        };
        self.values.insert(old, value);
        Ok(value)
    }

    fn copy(&mut self, old: Old) -> Result<Expression> {
        let original = &self.old.expressions[old];
        let mut copy = original.clone();
        let unknown = || unsupported(format!("the expression {original:?}"));
        for operand in operands::of_expression(&mut copy).ok_or_else(unknown)? {
            *operand = self.value(*operand)?;
        }
        Ok(copy)
    }

    fn evaluate(&mut self, old: Old) -> Result<Value> {
        match self.old.expressions[old] {
            Expression::Access { base, index } => {
                let index = self.unsigned(index)?;
                self.element(old, base, index)
            }
            Expression::AccessIndex { base, index } if self.is_runtime_array(base) => {
                let index = self.new.u32(index);
                self.element(old, base, index)
            }
            Expression::AccessIndex { base, index } => {
                self.inherit_guard(old, base);
                let base = self.value(base)?;
                Ok(self.new.member(base, index))
            }
            Expression::ArrayLength(array) => Ok(self.view(array)?.len),
            Expression::Load { pointer } => self.load(old, pointer),
            _ => self.arithmetic(old),
        }
    }

    fn type_of(&self, old: Old) -> &'a TypeInner {
        self.info[old].ty.inner_with(&self.source.types)
    }
}
