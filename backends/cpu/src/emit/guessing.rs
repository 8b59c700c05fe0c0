//! Accesses whose index is varying, but is [likely](crate::plan::Guesses) to be linear.

use anygpu_compiler::ir::{self, Address, Bound, Type};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;

use super::Emitter;
use super::address::Detour;
use crate::plan::Shape;

impl Emitter<'_> {
    /// Emits `access` for where the guess proves right, with the index taken as linear, and again
    /// for where it does not. Without a guess there is only the second.
    pub(super) fn by_guessing(
        &mut self,
        address: &Address,
        ty: Type,
        access: impl Fn(&mut Self, &Address),
    ) {
        let Some((index, step)) = self.guess(address, ty) else { return access(self, address) };
        let (actual, first) = (self.vectors(index), self.first_lane(index));
        let first = self.simd.splat(first);
        let guessed = self.simd.ramp(first, step);
        let equal =
            self.simd.each(|simd, at| simd.ins().icmp(IntCC::Equal, actual[at], guessed[at]));
        let all_equal =
            equal[1..].iter().fold(equal[0], |all, &next| self.simd.ins().band(all, next));
        let (bits, mut wrong) = (self.simd.pack(&[all_equal]), Detour::default());
        let is_right =
            self.simd.ins().icmp_imm_u(IntCC::Equal, bits, (1 << self.plan.gang.width.lanes()) - 1);
        self.require(is_right, &mut wrong);

        // A proof says nothing of what idle lanes may have computed.
        let mut checked = address.clone();
        for index in &mut checked.indices {
            if let Bound::Proven(last) = index.bound {
                index.bound = Bound::Clamped(last);
            }
        }
        self.assumed = Some((index, Shape::Linear { step, zeros: 0 }));
        access(self, &checked);
        self.assumed = None;
        self.rejoin_often(wrong, |this| access(this, address));
    }

    /// The only varying index and its likely step, if the lanes would then share an element or have
    /// neighbouring ones.
    pub(super) fn guess(&mut self, address: &Address, ty: Type) -> Option<(ir::Value, u32)> {
        let mut varying =
            address.indices.iter().filter(|it| self.shape(it.value) == Shape::Varying);
        let index =
            varying.next().filter(|_| varying.next().is_none() && !self.plan.is_large)?.value;
        let step = self.plan.guesses.step(index)?;
        self.assumed = Some((index, Shape::Linear { step, zeros: 0 }));
        let lane_bytes = self.lane_bytes(address, ty);
        self.assumed = None;
        lane_bytes.filter(|&it| it == 0 || it == ty.bytes() as i32).map(|_| (index, step))
    }
}
