//! The methods that every device must have, and variants.

use anygpu::ParameterKind;
use anygpu::hal::{
    self, Allocation, Argument, Code, Fence, Interpreter, Launch, Memory, Program, Queue, Region,
    Result,
};

use crate::memory;

pub(crate) struct TinyDevice;

// SAFETY: each method does its work before it returns, so work is in order, nothing fails later,
// and every fence is reached when it is made. Memory is reached only through its lock.
unsafe impl hal::Device for TinyDevice {
    fn allocate(&self, allocation: &Allocation) -> Result<Memory> {
        match allocation.kind {
            hal::MemoryKind::Device => memory::allocate(allocation.bytes),
            _ => Err(hal::Error::lacks("this kind of memory")),
        }
    }

    fn create_queue(&self) -> Result<Queue> {
        Ok(Queue::new(()))
    }

    fn compile(&self, program: &Program) -> Result<Code> {
        Interpreter::new(program).map(Code::new)
    }

    // A copy of an argument is always aligned, and shared parameters have been merged already. So
    // all that a variant needs is for `launch` to read an indirect grid.
    fn compile_variant(&self, program: &Program) -> Result<Code> {
        self.compile(program)
    }

    unsafe fn fill(&self, _: &Queue, target: Region<'_>, pattern: [u8; 4]) -> Result<()> {
        memory::with(target, |bytes| {
            bytes.chunks_mut(4).for_each(|word| word.copy_from_slice(&pattern[..word.len()]));
        })
    }

    unsafe fn upload(&self, _: &Queue, target: Region<'_>, source: &[u8]) -> Result<()> {
        memory::write(target, source)
    }

    unsafe fn download(&self, _: &Queue, target: &mut [u8], source: Region<'_>) -> Result<()> {
        memory::with(source, |bytes| target.copy_from_slice(bytes))
    }

    unsafe fn copy(&self, _: &Queue, target: Region<'_>, source: Region<'_>) -> Result<()> {
        // One lock at a time, since the two may be the same.
        memory::write(target, &memory::read(source)?)
    }

    unsafe fn launch(&self, _: &Queue, code: &Code, launch: &Launch<'_>) -> Result<()> {
        let interpreter: &Interpreter = code.get()?;
        let program = interpreter.program();
        let Some(grid) = grid(program, launch)? else { return Ok(()) };

        let mut copies = launch.arguments.iter().map(bytes).collect::<Result<Vec<_>>>()?;
        interpreter.run(grid, &mut copies)?;

        let arguments = program.parameters().iter().zip(launch.arguments).zip(copies);
        for ((parameter, argument), copy) in arguments {
            if let (ParameterKind::ReadWrite, &Argument::Memory(region)) =
                (parameter.kind(), argument)
            {
                memory::write(region, &copy)?;
            }
        }
        Ok(())
    }

    unsafe fn record(&self, _: &Queue) -> Result<Fence> {
        Ok(Fence::new(()))
    }

    unsafe fn query(&self, _: &Fence) -> Result<bool> {
        Ok(true)
    }

    unsafe fn wait(&self, _: &Fence) -> Result<()> {
        Ok(())
    }
}

/// The workgroups to run on each axis, if there are any.
fn grid(program: &Program, launch: &Launch<'_>) -> Result<Option<[u32; 3]>> {
    let Some(region) = launch.indirect else { return Ok(Some(launch.grid)) };
    let counts = memory::with(region, |bytes| {
        std::array::from_fn(|axis| u32::from_ne_bytes(bytes.as_chunks().0[axis]))
    })?;
    Ok(hal::indirect_grid(counts, program.workgroup_size()))
}

fn bytes(argument: &Argument<'_>) -> Result<Vec<u8>> {
    match *argument {
        Argument::Memory(region) => memory::read(region),
        Argument::Data(bytes) => Ok(bytes.to_vec()),
        _ => Err(hal::Error::lacks("this kind of argument")),
    }
}
