//! The types of expressions that are computed at run time.
//!
//! Some respellings depend on a type. This finds it for valid code, and checks nothing, since naga
//! does that later. It knows no textures, so what comes from one has no type here.

use std::ops::Range;
use std::rc::Rc;

use naga::{BinaryOperator, Scalar, Span};
use rustc_hash::FxHashMap;

use super::signature::Signature;
use super::syntax::{Expression, ExpressionKind, Name, Token};
use super::types::{Shape, Split, Struct, Type, arithmetic_shape, common, swizzle};
use crate::edits::bytes;
use crate::limits::MAX_TYPE_DEPTH;

/// What is known of a module's types. The folding of constants fills it in as it goes.
#[derive(Default)]
pub(super) struct Types<'s> {
    /// The type of each expression that has been replaced by its value.
    constants: FxHashMap<Range<usize>, Type>,
    /// What each use of a type's name spells, by its offset.
    spelled: FxHashMap<usize, Type>,
    globals: FxHashMap<&'s str, Typed>,
    /// By the offset of the declaration.
    locals: FxHashMap<usize, Typed>,
}

/// The type of a value, of an alias, or of a function's result.
#[derive(Clone, Default)]
pub(super) struct Typed {
    /// For a pointer, the type that it points at.
    pub(super) ty: Option<Type>,
    pub(super) is_pointer: bool,
}

impl From<Option<Type>> for Typed {
    fn from(ty: Option<Type>) -> Self {
        Self { ty, is_pointer: false }
    }
}

impl<'s> Types<'s> {
    pub(super) fn note_constant(&mut self, span: Span, ty: Type) {
        self.constants.insert(bytes(span), ty);
    }

    pub(super) fn note_spelled(&mut self, name: Token<'s>, ty: Type) {
        self.spelled.insert(bytes(name.span).start, ty);
    }

    pub(super) fn declare_global(&mut self, name: Token<'s>, typed: Typed) {
        self.globals.insert(name.text, typed);
    }

    pub(super) fn declare_local(&mut self, name: Token<'s>, typed: Typed) {
        self.locals.insert(bytes(name.span).start, typed);
    }

    /// The type of `expression`, if it has been replaced by its value.
    pub(super) fn of_constant(&self, expression: &Expression<'s>) -> Option<&Type> {
        self.constants.get(&bytes(expression.span))
    }

    /// Whether `name` has its predeclared meaning.
    pub(super) fn is_predeclared(&self, name: &Name<'s>) -> bool {
        name.local.is_none() && !self.globals.contains_key(name.token.text)
    }

    /// What `name` spells, or the type of what it stands for.
    pub(super) fn named(&self, name: &Name<'s>) -> Typed {
        if let Some(ty) = self.spelled.get(&bytes(name.token.span).start) {
            return Some(ty.clone()).into();
        }
        let declared = match name.local {
            Some(declaration) => self.locals.get(&bytes(declaration).start),
            None => self.globals.get(name.token.text),
        };
        match (declared, name.token.text, &name.arguments[..]) {
            (Some(typed), ..) => typed.clone(),
            (_, "ptr", [_, pointee, ..]) => Typed { ty: self.of(pointee), is_pointer: true },
            // Its length is an override that has no value.
            (_, "array", [element, _]) => self.of(element).and_then(|it| array(it, None)).into(),
            _ => Typed::default(),
        }
    }

    /// The type that a `let` or a `var` gets from `initializer`.
    pub(super) fn initialized_by(&self, initializer: &Expression<'s>) -> Typed {
        let ty = self.of(initializer).map(|ty| ty.concrete());
        Typed { ty, is_pointer: self.is_pointer(initializer) }
    }

    pub(super) fn is_pointer(&self, expression: &Expression<'s>) -> bool {
        match &expression.kind {
            ExpressionKind::Name(name) => self.named(name).is_pointer,
            kind => matches!(kind, ExpressionKind::AddressOf(_)),
        }
    }

    /// The type of `expression`, or for a pointer the type that it points at. Only a constant's
    /// can be abstract.
    pub(super) fn of(&self, expression: &Expression<'s>) -> Option<Type> {
        if let Some(ty) = self.of_constant(expression) {
            return Some(ty.clone());
        }
        let ty = match &expression.kind {
            ExpressionKind::Literal(_) => None,
            ExpressionKind::Name(name) => self.named(name).ty,
            ExpressionKind::Unary(_, operand)
            | ExpressionKind::AddressOf(operand)
            | ExpressionKind::Dereference(operand) => self.of(operand),
            ExpressionKind::Binary(op, both) => {
                binary(*op, self.numeric(&both[0])?, self.numeric(&both[1])?)
            }
            ExpressionKind::Index(both) => element(self.of(&both[0])?),
            ExpressionKind::Member(base, name) => member(self.of(base)?, name),
            ExpressionKind::Call(name, arguments) => match self.named(name).ty {
                None if self.is_predeclared(name) => self.of_builtin(name, arguments),
                ty => ty,
            },
        };
        ty.map(|ty| ty.concrete())
    }

    pub(super) fn numeric(&self, expression: &Expression<'s>) -> Option<(Scalar, Shape)> {
        let Type::Numeric(scalar, shape) = self.of(expression)? else { return None };
        Some((scalar, shape))
    }

    /// The type of a call of a built-in function, or of a constructor whose arguments give its type.
    pub(super) fn of_builtin(&self, name: &Name<'s>, arguments: &[Expression<'s>]) -> Option<Type> {
        let given: Vec<_> = arguments.iter().map(|it| self.of(it)).collect::<Option<_>>()?;
        let scalar_of = |types: &[Type]| common(types.iter().filter_map(Type::scalar));
        let truth = Type::Numeric(Scalar::BOOL, Shape::Scalar);
        Some(match (name.token.text, &given[..]) {
            ("bitcast", _) => self.of(name.arguments.first()?)?,
            ("array", [first, ..]) => {
                let element = scalar_of(&given).map_or(first.clone(), |it| first.with_scalar(it));
                array(element, given.len().try_into().ok())?
            }
            ("select", [first, _, _]) => first.with_scalar(scalar_of(&given[..2])?),
            ("all" | "any" | "subgroupElect", _) => truth,
            ("arrayLength", _) => Type::Numeric(Scalar::U32, Shape::Scalar),
            ("subgroupBallot", _) => Type::Numeric(Scalar::U32, Shape::Vector(4)),
            ("atomicCompareExchangeWeak", &[Type::Atomic(scalar), ..]) => {
                let old = Type::Numeric(scalar, Shape::Scalar);
                let members = vec![("old_value".into(), old), ("exchanged".into(), truth)];
                Type::Struct(Rc::new(Struct::new(String::new(), members, 1)))
            }
            (_, &[Type::Atomic(scalar), ..]) => Type::Numeric(scalar, Shape::Scalar),
            (text, [first, ..]) if KEEP_TYPE.iter().any(|it| text.starts_with(it)) => first.clone(),
            (text, _) if let Some((shape, "")) = Shape::from_prefix(text) => {
                Type::Numeric(scalar_of(&given)?, shape)
            }
            (text, _) => {
                let signature = Signature::of(text)?;
                let numeric = given.iter().map(|ty| match *ty {
                    Type::Numeric(scalar, shape) => Some((scalar, shape)),
                    _ => None,
                });
                signature.gives(signature.select(&numeric.collect::<Option<Vec<_>>>()?)?)
            }
        })
    }
}

/// How the names start of the functions whose result has the type of their first argument.
const KEEP_TYPE: [&str; 5] = ["subgroup", "quad", "workgroupUniformLoad", "dpd", "fwidth"];

fn binary(op: BinaryOperator, left: (Scalar, Shape), right: (Scalar, Shape)) -> Option<Type> {
    use BinaryOperator::*;
    let scalar = || common([left.0, right.0]);
    Some(match op {
        Add | Subtract | Multiply | Divide | Modulo => {
            Type::Numeric(scalar()?, arithmetic_shape(op, left.1, right.1)?)
        }
        And | InclusiveOr | ExclusiveOr => Type::Numeric(scalar()?, left.1),
        ShiftLeft | ShiftRight => Type::Numeric(left.0, left.1),
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual | LogicalAnd | LogicalOr => {
            Type::Numeric(Scalar::BOOL, left.1)
        }
    })
}

/// `None` for a type that is nested past the limit, which a chain of `let`s could make.
fn array(element: Type, len: Option<u32>) -> Option<Type> {
    (element.depth() < MAX_TYPE_DEPTH).then(|| Type::Array(Rc::new(element), len))
}

fn element(base: Type) -> Option<Type> {
    match base {
        Type::Array(element, _) => Some(Rc::unwrap_or_clone(element)),
        Type::Numeric(scalar, Shape::Vector(_)) => Some(Type::Numeric(scalar, Shape::Scalar)),
        Type::Numeric(scalar, Shape::Matrix { rows, .. }) => {
            Some(Type::Numeric(scalar, Shape::Vector(rows)))
        }
        _ => None,
    }
}

/// The type of `base.name`.
pub(super) fn member(base: Type, name: &str) -> Option<Type> {
    match base {
        Type::Struct(it) => it.members.iter().find(|it| it.0 == name).map(|it| it.1.clone()),
        Type::Numeric(scalar, Shape::Vector(_)) => {
            Some(Type::Numeric(scalar, Shape::with_len(swizzle(name)?.len())))
        }
        Type::Split(Split::Frexp, _, shape) if name == "exp" => {
            Some(Type::Numeric(Scalar::I32, shape))
        }
        Type::Split(_, scalar, shape) => Some(Type::Numeric(scalar, shape)),
        _ => None,
    }
}
