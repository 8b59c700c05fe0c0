//! Loads, stores and atomics, each predicated on its bounds check.

use anygpu_compiler::ir::{Address, AtomicOp, BinaryOp, Bound, Space, Type, Value};
use anygpu_vendor::Slot;

use super::{ARGUMENTS, Class, DYNAMIC, Writer, operation};

/// The parts of one memory instruction.
struct Access {
    /// `@p `, where the access can be out of bounds.
    guard: String,
    space: &'static str,
    /// The address, in brackets.
    place: String,
}

impl Access {
    /// Relaxed, among all the threads that can see the memory.
    fn ordering(&self, is_atomic: bool) -> &'static str {
        match (is_atomic, self.space) {
            (false, _) => "",
            (true, "shared") => ".relaxed.cta",
            (true, _) => ".relaxed.gpu",
        }
    }
}

impl Writer<'_> {
    pub(super) fn load(&mut self, value: Value, address: &Address, is_atomic: bool) {
        let (access, ty) = (self.access(address), self.function.ty(value));
        let class = if ty == Type::Bool { Class::Word } else { Class::of(ty) };
        let word = if ty == Type::Bool { self.temporary(class) } else { self.register(value) };
        let is_constant =
            access.space == "global" && !self.function.memory(address.memory).is_writable();
        let (ordering, cache) = (access.ordering(is_atomic), if is_constant { ".nc" } else { "" });
        self.zero_if_guarded(&access, class, &word);
        let Access { guard, space, place } = access;
        self.line(format_args!(
            "{guard}ld{ordering}.{space}{cache}.{} {word}, {place}",
            class.suffix()
        ));
        if ty == Type::Bool {
            self.line(format_args!("setp.ne.u32 {}, {word}, 0", self.register(value)));
        }
    }

    pub(super) fn store(&mut self, address: &Address, value: Value, is_atomic: bool) {
        let operand = self.operand(value);
        let (class, word) = match self.class(value) {
            Class::Predicate => (
                Class::Word,
                self.computed(Class::Word, "selp.u32", format_args!("1, 0, {operand}")),
            ),
            class => (class, operand),
        };
        let access = self.access(address);
        let (ordering, Access { guard, space, place }) = (access.ordering(is_atomic), access);
        self.line(format_args!("{guard}st{ordering}.{space}.{} {place}, {word}", class.suffix()));
    }

    pub(super) fn update(&mut self, value: Value, op: AtomicOp, address: &Address, operand: Value) {
        let (ty, class, operand) =
            (self.function.ty(value), self.class(value), self.operand(operand));
        let width = ty.width();
        let (name, operands) = match op {
            AtomicOp::Combine(BinaryOp::Add) => (format!("add.u{width}"), operand),
            AtomicOp::Combine(BinaryOp::Sub) => {
                (format!("add.u{width}"), self.computed(class, &format!("neg.s{width}"), operand))
            }
            AtomicOp::Combine(BinaryOp::FAdd) => (format!("add.f{width}"), operand),
            AtomicOp::Combine(op) => (operation::binary(op, ty), operand),
            AtomicOp::CompareExchange(expected) => {
                (format!("cas.b{width}"), format!("{}, {operand}", self.operand(expected)))
            }
            _ => (format!("exch.b{width}"), operand),
        };
        let (access, old) = (self.access(address), self.register(value));
        self.zero_if_guarded(&access, class, &old);
        let (ordering, Access { guard, space, place }) = (access.ordering(true), access);
        self.line(format_args!("{guard}atom{ordering}.{space}.{name} {old}, {place}, {operands}"));
    }

    fn zero_if_guarded(&mut self, access: &Access, class: Class, register: &str) {
        if !access.guard.is_empty() {
            self.line(format_args!("mov.{} {register}, {}", class.suffix(), class.literal(0)));
        }
    }

    fn access(&mut self, address: &Address) -> Access {
        let (memory, name) = (address.memory, self.inventory.name(address.memory));
        let (space, mut base, start) =
            match (&self.function.memory(memory).space, self.slot(memory)) {
                (_, Some(Slot::Data(start))) => ("param", ARGUMENTS.to_owned(), start),
                (_, Some(Slot::Memory { .. })) => ("global", self.pointers[&memory].clone(), 0),
                (Space::Workgroup, _) => match self.shared.dynamic_offset(memory) {
                    Some(start) => ("shared", DYNAMIC.to_owned(), start),
                    None => ("shared", name, 0),
                },
                (Space::Private, _) => ("local", name, 0),
                _ => ("global", name, 0),
            };
        let (class, widen) =
            if space == "shared" { (Class::Word, "lo") } else { (Class::Long, "wide") };
        if !address.indices.is_empty() && !self.pointers.contains_key(&memory) {
            base =
                self.computed(class, if space == "shared" { "mov.u32" } else { "mov.u64" }, base);
        }
        let mut guard = String::new();
        for index in &address.indices {
            let mut value = self.operand(index.value);
            match index.bound {
                Bound::Proven(_) => {}
                Bound::Clamped(last) => {
                    value = self.computed(Class::Word, "min.u32", format_args!("{value}, {last}"))
                }
                Bound::Checked(len) => {
                    let len = self.operand(len);
                    guard = format!(
                        "@{} ",
                        self.computed(
                            Class::Predicate,
                            "setp.lt.u32",
                            format_args!("{value}, {len}")
                        )
                    );
                }
            }
            base = self.computed(
                class,
                &format!("mad.{widen}.u32"),
                format_args!("{value}, {}, {base}", index.stride),
            );
        }
        let place = match start + address.offset {
            0 => format!("[{base}]"),
            offset => format!("[{base}+{offset}]"),
        };
        Access { guard, space, place }
    }
}
