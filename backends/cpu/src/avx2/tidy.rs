//! Takes out what selection left over.

use super::machine::{Block, Effect, Exit, Field, Function, Value};

pub(super) fn tidy(function: &mut Function) {
    let uses = remove_unneeded(function);
    function.blocks.iter_mut().for_each(|block| fold_loads(block, &uses));
    skip_empty_blocks(&mut function.blocks);
}

#[derive(Clone, Copy)]
enum Definition {
    Constant,
    Parameter { block: usize, position: usize },
    Inst { block: usize, position: usize },
}

/// Keeps what stores and branches depend on. Returns how often each value is then used.
fn remove_unneeded(function: &mut Function) -> Vec<u32> {
    let blocks = &function.blocks;
    let mut definitions = vec![Definition::Constant; function.values().len()];
    let mut incoming = vec![Vec::new(); blocks.len()];
    let mut wanted: Vec<Value> = Vec::new();
    for (block, Block { parameters, insts, exit, .. }) in blocks.iter().enumerate() {
        for (position, parameter) in parameters.iter().enumerate() {
            definitions[parameter.index()] = Definition::Parameter { block, position };
        }
        for (position, inst) in insts.iter().enumerate() {
            if inst.effect == Effect::Stores {
                wanted.extend(inst.reads());
            } else if let Some(result) = inst.result() {
                definitions[result.index()] = Definition::Inst { block, position };
            }
        }
        if let (Exit::Branch(..), Some(comparison)) = (exit, insts.last()) {
            wanted.extend(comparison.reads());
        }
        exit.edges().iter().for_each(|edge| incoming[edge.target].push(&edge.arguments));
    }

    let mut uses = vec![0; definitions.len()];
    while let Some(value) = wanted.pop() {
        uses[value.index()] += 1;
        match definitions[value.index()] {
            _ if uses[value.index()] > 1 => {}
            Definition::Constant => {}
            Definition::Parameter { block, position } => {
                wanted.extend(incoming[block].iter().map(|arguments| arguments[position]));
            }
            Definition::Inst { block, position } => {
                let insts = &blocks[block].insts;
                let comparison =
                    insts[..position].last().filter(|it| it.effect == Effect::Compares);
                wanted.extend(insts[position].reads());
                wanted.extend(comparison.iter().flat_map(|it| it.reads()));
            }
        }
    }

    let is_used = |value: &Value| uses[value.index()] > 0;
    let kept: Vec<Vec<bool>> =
        blocks.iter().map(|it| it.parameters.iter().map(is_used).collect()).collect();
    for block in &mut function.blocks {
        let mut needs_flags = matches!(block.exit, Exit::Branch(..));
        block.insts.reverse();
        block.insts.retain(|inst| {
            needs_flags = match inst.effect {
                Effect::Stores => true,
                Effect::Compares => needs_flags,
                Effect::None | Effect::Loads => inst.result().as_ref().is_some_and(is_used),
            };
            needs_flags
        });
        block.insts.reverse();
        for edge in block.exit.edges_mut() {
            let mut kept = kept[edge.target].iter();
            edge.arguments.retain(|_| kept.next() == Some(&true));
        }
    }
    // The caller decides where the entry's parameters are.
    function.blocks[1..].iter_mut().for_each(|block| block.parameters.retain(is_used));
    uses
}

/// Has the only user of a load read the memory itself.
fn fold_loads(block: &mut Block, uses: &[u32]) {
    /// Further than this, it is better to have freed the address's registers.
    const REACH: usize = 16;
    let mut folded = vec![false; block.insts.len()];
    for at in 0..block.insts.len() {
        let user = block.insts[at];
        let Field::Any(value) = user.rm else { continue };
        let earlier = block.insts[..at].iter().enumerate().rev().take(REACH);
        let load = earlier
            .take_while(|(_, it)| it.effect != Effect::Stores)
            .find(|(_, it)| it.result() == Some(value));
        if let Some((position, &load)) = load
            && load.effect == Effect::Loads
            && load.opcode.rm_bytes == user.opcode.rm_bytes
            && uses[value.index()] == 1
        {
            block.insts[at].rm = load.rm;
            folded[position] = true;
        }
    }
    let mut folded = folded.into_iter();
    block.insts.retain(|_| folded.next() == Some(false));
}

/// Leaves a hot block that only jumps ahead with no way in.
fn skip_empty_blocks(blocks: &mut [Block]) {
    let mut starts_loop = vec![false; blocks.len()];
    for at in (0..blocks.len()).rev() {
        let (block, later) = blocks[at..].split_at_mut(1);
        for edge in block[0].exit.edges_mut() {
            starts_loop[edge.target] |= edge.target <= at;
            if let Some(position) = edge.target.checked_sub(at + 1)
                && !starts_loop[edge.target]
                && let Block { parameters, insts, exit: Exit::Jump(onward), is_cold: false } =
                    &later[position]
                && parameters.is_empty()
                && insts.is_empty()
                && onward.target > edge.target
            {
                *edge = onward.clone();
            }
        }
    }
}
