//! Picks machine instructions for each of Cranelift's. Where one takes in another's work, as an
//! address does a sum, both are written, and `tidy` drops what turns out not to be needed.

mod float;
mod integer;
mod lanes;
mod memory;
mod vector;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{self as cl, InstructionData, Opcode as Op, types};
use rustc_hash::{FxHashMap, FxHashSet};

use super::machine::{Block, Class, Edge, Exit, Field, Function, Immediate, Inst, Value, Words};
use super::opcode::Opcode;

/// Fails with the text of an instruction that it does not know.
pub(super) fn select(source: &cl::Function) -> Result<Function, String> {
    let mut selector = Selector {
        source,
        function: Function::default(),
        blocks: SecondaryMap::new(),
        values: SecondaryMap::new(),
        constants: FxHashMap::default(),
        loaded: FxHashSet::default(),
        stack_offsets: SecondaryMap::new(),
        insts: Vec::new(),
        last_upper_half: None,
        integer_results: FxHashMap::default(),
    };
    for (slot, data) in source.sized_stack_slots.iter() {
        selector.stack_offsets[slot] = selector.function.stack_bytes.cast_signed();
        selector.function.stack_bytes += data.size.next_multiple_of(Class::Vector.bytes());
    }
    source.layout.blocks().enumerate().for_each(|(at, block)| selector.blocks[block] = at);
    source.layout.blocks().try_for_each(|block| selector.block(block))?;
    Ok(selector.function)
}

struct Selector<'a> {
    source: &'a cl::Function,
    function: Function,
    blocks: SecondaryMap<cl::Block, usize>,
    values: SecondaryMap<cl::Value, Option<Value>>,
    constants: FxHashMap<(Class, Words), Value>,
    /// Values that an instruction might read straight from memory.
    loaded: FxHashSet<Value>,
    stack_offsets: SecondaryMap<cl::StackSlot, i32>,
    /// Those of the current block so far.
    insts: Vec<Inst>,
    /// A vector, and its upper half, that the current block has split.
    last_upper_half: Option<(Value, Value)>,
    /// What the current block has computed from two integers.
    integer_results: FxHashMap<(Op, [Value; 2], cl::Type), Value>,
}

fn class_of(ty: cl::Type) -> Class {
    if ty.is_int() { Class::Integer } else { Class::Vector }
}

impl Selector<'_> {
    fn block(&mut self, block: cl::Block) -> Result<(), String> {
        let source = self.source;
        let parameters = source.dfg.block_params(block).iter().map(|&parameter| {
            let value = self.function.add_value(class_of(self.ty(parameter)), None);
            *self.values[parameter].insert(value)
        });
        let (parameters, mut exit) = (parameters.collect(), Exit::Trap);
        for inst in source.layout.block_insts(block) {
            let known = if source.dfg.insts[inst].opcode().is_terminator() {
                self.exit(inst).map(|it| exit = it)
            } else if let [result] = *source.dfg.inst_results(inst) {
                self.compute(inst, self.ty(result)).map(|it| self.values[result] = Some(it))
            } else {
                self.store(inst)
            };
            known.ok_or_else(|| source.dfg.display_inst(inst).to_string())?;
        }
        let (insts, is_cold) = (std::mem::take(&mut self.insts), source.layout.is_cold(block));
        self.function.blocks.push(Block { parameters, insts, exit, is_cold });
        self.last_upper_half = None;
        self.integer_results = FxHashMap::default();
        Ok(())
    }

    fn exit(&mut self, inst: cl::Inst) -> Option<Exit> {
        Some(match self.source.dfg.insts[inst] {
            InstructionData::Jump { destination, .. } => Exit::Jump(self.edge(destination)?),
            InstructionData::Brif { arg, blocks: [taken, other], .. } => {
                Exit::Branch(self.test(arg)?, [self.edge(taken)?, self.edge(other)?])
            }
            InstructionData::Trap { .. } => Exit::Trap,
            InstructionData::MultiAry { opcode: Op::Return, .. } => Exit::Return,
            _ => return None,
        })
    }

    fn edge(&self, call: cl::BlockCall) -> Option<Edge> {
        let pool = &self.source.dfg.value_lists;
        let arguments =
            call.args(pool).map(|it| self.value(it.as_value()?)).collect::<Option<_>>()?;
        Some(Edge { target: self.blocks[call.block(pool)], arguments })
    }

    fn compute(&mut self, inst: cl::Inst, ty: cl::Type) -> Option<Value> {
        let (data, operands) = (self.source.dfg.insts[inst], self.source.dfg.inst_args(inst));
        match data {
            InstructionData::UnaryImm { imm, .. } => {
                let bits = imm.bits().cast_unsigned() & u64::MAX >> (64 - ty.bits());
                Some(self.integer(bits))
            }
            InstructionData::UnaryIeee32 { imm, .. } => Some(self.everywhere(imm.bits())),
            InstructionData::UnaryConst { constant_handle, .. } => {
                let (words, _) =
                    self.source.dfg.constants.get(constant_handle).as_slice().as_chunks();
                let words: [_; 8] = words.try_into().ok()?;
                Some(self.constant(Class::Vector, words.map(u32::from_le_bytes)))
            }
            _ => (self.access(inst, ty))
                .or_else(|| self.move_lanes(data, operands, ty))
                .or_else(|| self.float_operation(data, operands, ty))
                .or_else(|| match ty {
                    types::I32X8 | types::F32X8 => self.vector_operation(data, operands),
                    _ => self.shared_integer_operation(data, operands, ty),
                }),
        }
    }

    /// Each access of an unrolled loop computes its address anew, and one of each will do.
    fn shared_integer_operation(
        &mut self,
        data: InstructionData,
        operands: &[cl::Value],
        ty: cl::Type,
    ) -> Option<Value> {
        let (InstructionData::Binary { opcode, .. }, Some(values)) =
            (data, self.operands(operands))
        else {
            return self.integer_operation(data, operands, ty);
        };
        let known = self.integer_results.get(&(opcode, values, ty)).copied();
        let result = known.or_else(|| self.integer_operation(data, operands, ty))?;
        self.integer_results.insert((opcode, values, ty), result);
        Some(result)
    }

    fn ty(&self, value: cl::Value) -> cl::Type {
        self.source.dfg.value_type(value)
    }

    fn value(&self, value: cl::Value) -> Option<Value> {
        self.values[value]
    }

    /// The values of exactly `N` operands.
    fn operands<const N: usize>(&self, operands: &[cl::Value]) -> Option<[Value; N]> {
        let first = self.value(*operands.first().filter(|_| operands.len() == N)?)?;
        let mut values = [first; N];
        for (value, &operand) in values.iter_mut().zip(operands) {
            *value = self.value(operand)?;
        }
        Some(values)
    }

    fn definition(&self, value: cl::Value) -> Option<InstructionData> {
        self.source.dfg.value_def(value).inst().map(|inst| self.source.dfg.insts[inst])
    }

    fn constant(&mut self, class: Class, words: Words) -> Value {
        *self
            .constants
            .entry((class, words))
            .or_insert_with(|| self.function.add_value(class, Some(words)))
    }

    fn integer(&mut self, bits: u64) -> Value {
        self.constant(Class::Integer, [bits as u32, (bits >> 32) as u32, 0, 0, 0, 0, 0, 0])
    }

    /// The vector with these bits in every lane.
    fn everywhere(&mut self, bits: u32) -> Value {
        self.constant(Class::Vector, [bits; 8])
    }

    /// Adds the instruction that `make` gives for a new result.
    fn define(&mut self, opcode: Opcode, make: impl FnOnce(Value) -> Inst) -> Value {
        let result = self.function.add_value(opcode.result, None);
        self.insts.push(make(result));
        result
    }

    fn unary(&mut self, opcode: Opcode, x: Value) -> Value {
        self.unary_with(opcode, x, Immediate::None)
    }

    fn unary_with(&mut self, opcode: Opcode, x: Value, immediate: Immediate) -> Value {
        self.define(opcode, |it| Inst {
            immediate,
            ..Inst::new(opcode, Field::Write(it), Field::Any(x))
        })
    }

    fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        self.binary_with(opcode, a, b, Immediate::None)
    }

    fn binary_with(&mut self, opcode: Opcode, a: Value, b: Value, immediate: Immediate) -> Value {
        let (a, b) = if opcode.commutes { self.memory_last(a, b) } else { (a, b) };
        self.define(opcode, |result| {
            let (reg, vvvv) = match opcode.is_vex {
                true => (Field::Write(result), Field::Read(a)),
                false => (Field::Update { from: a, to: result }, Field::Unused),
            };
            Inst { vvvv, immediate, ..Inst::new(opcode, reg, Field::Any(b)) }
        })
    }

    fn with_constant(&mut self, opcode: Opcode, x: Value, bits: u32) -> Value {
        let constant = self.everywhere(bits);
        self.binary(opcode, x, constant)
    }

    /// Orders two operands so that the one more likely to be in memory is second.
    fn memory_last(&self, a: Value, b: Value) -> (Value, Value) {
        let in_memory =
            |value| self.loaded.contains(&value) || self.function.constant(value).is_some();
        if in_memory(a) && !in_memory(b) { (b, a) } else { (a, b) }
    }
}
