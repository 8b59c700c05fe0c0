//! The methods that every device must have.

use anygpu::hal::{self, Allocation, Code, Fence, Launch, Memory, Program, Queue, Region, Result};

use crate::{launch, memory};

pub(crate) struct RelayDevice {
    pub(crate) target: anygpu::Device,
}

// SAFETY: each method does its work before it returns, so work is in order, nothing fails later,
// and every fence is reached when it is made. Memory is reached only through its lock.
unsafe impl hal::Device for RelayDevice {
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
        launch::compile(&self.target, program).map(Code::new)
    }

    unsafe fn fill(&self, _: &Queue, target: Region<'_>, pattern: [u8; 4]) -> Result<()> {
        memory::with(target, |bytes| {
            bytes.chunks_mut(4).for_each(|word| word.copy_from_slice(&pattern[..word.len()]));
        })
    }

    unsafe fn upload(&self, _: &Queue, target: Region<'_>, source: &[u8]) -> Result<()> {
        memory::with(target, |bytes| bytes.copy_from_slice(source))
    }

    unsafe fn download(&self, _: &Queue, target: &mut [u8], source: Region<'_>) -> Result<()> {
        memory::with(source, |bytes| target.copy_from_slice(bytes))
    }

    unsafe fn copy(&self, _: &Queue, target: Region<'_>, source: Region<'_>) -> Result<()> {
        // One lock at a time, since the two may be the same.
        let source = memory::with(source, |bytes| bytes.to_vec())?;
        memory::with(target, |bytes| bytes.copy_from_slice(&source))
    }

    unsafe fn launch(&self, _: &Queue, code: &Code, launch: &Launch<'_>) -> Result<()> {
        launch::run(&self.target, code.get()?, launch)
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
