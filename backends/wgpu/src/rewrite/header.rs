//! The hidden uniforms that tell a kernel where its dispatch and its views are.
//!
//! ```wgsl
//! struct Header {
//!     first_group: vec3u,
//!     grid: vec3u,
//!     zero: u32,
//!     // For each slot that has a runtime-sized array or a flat binding: the elements to skip, or
//!     // the bytes in a flat binding, and the length of the array.
//!     view: vec2u,
//! }
//!
//! // Only in an indirect launch, which ignores the header's `first_group` and `grid`.
//! struct Plan {
//!     dispatch: vec3u,
//!     grid: vec3u,
//! }
//! ```

use naga::{
    AddressSpace, GlobalVariable, Handle, Module, Scalar, Span, StructMember, Type, TypeInner,
    VectorSize,
};
use smallvec::SmallVec;

use super::slots::Slot;

pub(super) const FIRST_GROUP_MEMBER: u32 = 0;
pub(super) const DISPATCH_MEMBER: u32 = 0;
/// Of the header, and of the plan.
pub(super) const GRID_MEMBER: u32 = 1;
pub(super) const ZERO_MEMBER: u32 = 2;
const FIRST_VIEW_MEMBER: u32 = 3;
const VIEWS_OFFSET: u32 = 32;
const VIEW_BYTES: u32 = 8;
const ALIGNMENT: u32 = 16;
pub(crate) const PLAN_BYTES: u64 = 32;

pub(crate) fn header_bytes(slots: &[Slot]) -> u64 {
    let views = slots.iter().filter(|slot| slot.is_in_header()).count() as u32;
    (VIEWS_OFFSET + views * VIEW_BYTES).next_multiple_of(ALIGNMENT).into()
}

/// The header's value for one dispatch.
pub(crate) struct Header(SmallVec<[u32; 24]>);

impl Header {
    pub(crate) fn new([x, y, z]: [u32; 3], [width, height, depth]: [u32; 3]) -> Self {
        Self(SmallVec::from_slice(&[x, y, z, 0, width, height, depth, 0]))
    }

    /// Describes the next slot that [is in the header](Slot::is_in_header).
    pub(crate) fn push_view(&mut self, skipped: u32, len: u32) {
        self.0.extend([skipped, len]);
    }

    /// Its bytes, without the padding at the end.
    pub(crate) fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// The header and the plan as a module sees them.
pub(crate) struct HeaderVariable {
    pub(super) handle: Handle<GlobalVariable>,
    pub(super) plan: Option<Handle<GlobalVariable>>,
    /// Each slot that is in the header, and the member that describes its view.
    pub(super) views: Vec<(Slot, u32)>,
}

impl HeaderVariable {
    pub(super) fn declare(module: &mut Module, slots: &[Slot], is_indirect: bool) -> Self {
        let described = slots.iter().copied().filter(Slot::is_in_header);
        let views: Vec<_> = described.zip(FIRST_VIEW_MEMBER..).collect();

        let vector = |size| Scalar::U32.to_inner_vector(size);
        let [word, pair, triple] =
            [TypeInner::Scalar(Scalar::U32), vector(VectorSize::Bi), vector(VectorSize::Tri)]
                .map(|inner| module.types.insert(Type { name: None, inner }, Span::UNDEFINED));
        let member = |name: &str, ty, offset| StructMember {
            name: Some(name.to_owned()),
            ty,
            binding: None,
            offset,
        };
        let mut members = vec![
            member("first_group", triple, 0),
            member("grid", triple, 16),
            member("zero", word, 28),
        ];
        let offsets = (0..views.len() as u32).map(|index| VIEWS_OFFSET + index * VIEW_BYTES);
        members.extend(offsets.map(|offset| member("view", pair, offset)));
        let handle = declare_uniform(module, "Header", 0, members, header_bytes(slots));
        let plan = is_indirect.then(|| {
            let members = vec![member("dispatch", triple, 0), member("grid", triple, 16)];
            declare_uniform(module, "Plan", slots.len() as u32 + 1, members, PLAN_BYTES)
        });
        Self { handle, plan, views }
    }
}

fn declare_uniform(
    module: &mut Module,
    name: &str,
    binding: u32,
    members: Vec<StructMember>,
    bytes: u64,
) -> Handle<GlobalVariable> {
    let inner = TypeInner::Struct { members, span: bytes as u32 };
    let ty = Type { name: Some(format!("Anygpu{name}")), inner };
    let variable = GlobalVariable {
        name: Some(format!("anygpu_{}", name.to_lowercase())),
        space: AddressSpace::Uniform,
        binding: Some(naga::ResourceBinding { group: 0, binding }),
        ty: module.types.insert(ty, Span::UNDEFINED),
        init: None,
        memory_decorations: naga::MemoryDecorations::empty(),
    };
    module.global_variables.append(variable, Span::UNDEFINED)
}
