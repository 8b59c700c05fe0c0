//! Zeroes workgroup memory with all invocations. wgpu's own zeroing has one invocation do it all.

use anygpu_compiler::build::{Builder, Value};
use naga::{
    AddressSpace, ArraySize, Barrier, BinaryOperator, BuiltIn, Expression, Handle, Scalar,
    Statement, Type, TypeInner,
};

use super::rewriter::Rewriter;

/// One step from a variable towards a scalar, a vector or a matrix in it.
#[derive(Clone, Copy)]
enum Step {
    Member(u32),
    /// Into an array of this length.
    Element(u32),
}

struct Zeroing<'b, 'a> {
    new: &'b mut Builder<'a>,
    variable: Value,
    local_index: Value,
    invocations: u32,
}

impl Rewriter<'_> {
    /// Writes the zeroing, which must come before the body of the entry point.
    pub(super) fn zero_workgroup_memory(&mut self) {
        let globals = self.new.module.global_variables.iter();
        let shared: Vec<_> = globals
            .filter(|(_, it)| it.space == AddressSpace::WorkGroup)
            .map(|(handle, it)| (handle, it.ty))
            .collect();
        if shared.is_empty() {
            return;
        }
        let local_index =
            self.built_in(BuiltIn::LocalInvocationIndex, TypeInner::Scalar(Scalar::U32));
        let invocations = self.context.program.workgroup_size().into_iter().product();
        for (handle, ty) in shared {
            let variable = self.new.declare(Expression::GlobalVariable(handle));
            let mut zeroing = Zeroing { new: &mut self.new, variable, local_index, invocations };
            zeroing.visit(ty, &mut Vec::new());
        }
        self.new.push(Statement::ControlBarrier(Barrier::WORK_GROUP));
    }
}

impl Zeroing<'_, '_> {
    /// Zeroes each `ty` that `path` leads to.
    fn visit(&mut self, ty: Handle<Type>, path: &mut Vec<Step>) {
        let parts = match self.new.module.types[ty].inner {
            TypeInner::Array { base, size: ArraySize::Constant(len), .. } => {
                vec![(Step::Element(len.get()), base)]
            }
            TypeInner::Struct { ref members, .. } => {
                (0..).zip(members).map(|(index, it)| (Step::Member(index), it.ty)).collect()
            }
            TypeInner::Atomic(scalar) => {
                let plain = self.new.unnamed_type(TypeInner::Scalar(scalar));
                return self.store_zeros(plain, path);
            }
            _ => return self.store_zeros(ty, path),
        };
        for (step, part) in parts {
            path.push(step);
            self.visit(part, path);
            path.pop();
        }
    }

    /// Zeroes each `ty` on `path`. The arrays on the path are treated as one flat array, whose
    /// elements are divided among the invocations.
    fn store_zeros(&mut self, ty: Handle<Type>, path: &[Step]) {
        let lens = path.iter().map(|step| if let Step::Element(len) = step { *len } else { 1 });
        let (count, variable) = (lens.product(), self.variable);
        let store = |new: &mut Builder<'_>, position: Value| {
            let (mut pointer, mut inside) = (variable, count);
            for &step in path {
                pointer = match step {
                    Step::Member(index) => new.member(pointer, index),
                    Step::Element(len) => {
                        inside /= len;
                        let (divisor, len) = (new.u32(inside), new.u32(len));
                        let outer = new.binary(position, BinaryOperator::Divide, divisor);
                        let index = new.binary(outer, BinaryOperator::Modulo, len);
                        new.emit(Expression::Access { base: pointer, index })
                    }
                };
            }
            let zero = new.declare(Expression::ZeroValue(ty));
            new.store(pointer, zero);
        };
        if count > self.invocations {
            return self.new.for_range(self.local_index, count, self.invocations, store);
        }
        let (local_index, end) = (self.local_index, self.new.u32(count));
        let has_one = self.new.binary(local_index, BinaryOperator::Less, end);
        self.new.if_then(has_one, |new| store(new, local_index));
    }
}
