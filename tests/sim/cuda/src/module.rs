//! Modules, functions and launches.

use std::ffi::c_void;
use std::{ptr, slice};

use anygpu_sim_core::code::{INVALID_HANDLE, INVALID_IMAGE, INVALID_VALUE, NOT_SUPPORTED};
use anygpu_sim_core::journal::{require, violation};
use anygpu_sim_core::{Handle, Out, Outcome, Shape, Text, export};

use crate::device::{
    MAX_BLOCK, MAX_GRID, MULTIPROCESSORS, RESIDENT_THREADS, capability, max_shared_bytes,
};
use crate::{Driver, LIBRARY, binary, ptx};

/// The JIT options that give a log's buffer. The option after each gives its size.
const INFO_LOG: u32 = 3;
const ERROR_LOG: u32 = 5;

const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
const EXTRA_END: usize = 0;

impl Driver {
    /// Loads PTX or a binary into the current context. `log` gets the compiler's error message.
    fn load(&mut self, module: Out<Handle>, image: Text, log: &mut String) -> Outcome {
        let device = self.current()?;
        // SAFETY: the C caller gave a whole image.
        let binary =
            unsafe { binary::read(image.start(), capability(&self.machine.cards[device])) };
        // Machine code needs no compiler, so the driver's age does not matter.
        let version = if binary.is_some() { (u32::MAX, 0) } else { self.config.version };
        let text = binary.unwrap_or_else(|| image.read())?;
        if !text.contains(".version") {
            return Err(INVALID_IMAGE);
        }
        let card = (device, &self.machine.cards[device]);
        let functions = ptx::compile(&text, version, card).map_err(|(code, why)| {
            *log = format!("simulated ptxas: {why}");
            code
        })?;
        module.set(self.machine.load_module(device, functions))
    }

    /// Checks a launch in the current context, and copies its arguments.
    ///
    /// # Safety
    /// Each list is null, or is as `cuLaunchKernel` requires.
    pub(crate) unsafe fn admit_launch(
        &mut self,
        handle: Handle,
        shape: Shape,
        parameters: *const *const u8,
        extra: *const *const c_void,
    ) -> Outcome<(Handle, Shape, Vec<u8>)> {
        let device = self.current()?;
        let function = self.machine.function(handle)?;
        require(function.device == device, INVALID_HANDLE, "the function is of another context")?;
        let is_within = |extents: [u32; 3], limits: [u32; 3]| {
            extents.into_iter().zip(limits).all(|(extent, limit)| (1..=limit).contains(&extent))
        };
        let is_valid = is_within(shape.grid, MAX_GRID)
            && is_within(shape.block, MAX_BLOCK)
            && shape.threads() <= function.max_threads.into()
            && function.required_block.is_none_or(|required| required == shape.block)
            && shape.shared_bytes <= function.max_dynamic_shared_bytes;
        require(is_valid, INVALID_VALUE, format_args!("the kernel cannot run as {shape:?}"))?;
        // SAFETY: the caller's promise is the same.
        Ok((handle, shape, unsafe { function.arguments(parameters, extra, EXTRA_END) }?))
    }

    /// Sets aside local memory for every thread that the card can hold.
    pub(crate) fn reserve_local(&mut self, device: usize, thread_bytes: u32) -> Outcome {
        self.machine.reserve_local(device, thread_bytes as usize * RESIDENT_THREADS as usize)
    }
}

/// Writes `text` to the log that option `log` names, and its length over the log's size.
///
/// # Safety
/// The values are what their options call for.
unsafe fn write_log(options: &[u32], values: &mut [usize], log: u32, text: &str) {
    let position = |option| options.iter().position(|given| *given == option);
    if let (Some(buffer), Some(size)) = (position(log), position(log + 1))
        && let Some(room) = (values[size] as u32 as usize).checked_sub(1)
    {
        values[size] = text.len().min(room);
        let bytes = [&text.as_bytes()[..values[size]], &[0]].concat();
        // SAFETY: the buffer has the stated size, which `bytes` do not exceed.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), values[buffer] as *mut u8, bytes.len()) };
    }
}

export! {
    Work fn cuModuleLoadData(driver, module: Out<Handle>, image: Text) {
        driver.load(module, image, &mut String::new())
    }

    Work fn cuModuleLoadDataEx(
        driver, module: Out<Handle>, image: Text, count: u32, options: *const u32,
        values: *mut usize,
    ) {
        let mut log = String::new();
        let result = driver.load(module, image, &mut log);
        if count > 0 {
            // SAFETY: the caller gives `count` options, and for each the value that it calls for.
            unsafe {
                let options = slice::from_raw_parts(options, count as usize);
                let values = slice::from_raw_parts_mut(values, count as usize);
                write_log(options, values, INFO_LOG, "");
                write_log(options, values, ERROR_LOG, &log);
            }
        }
        result
    }

    Finish fn cuModuleUnload(driver, module: Handle) {
        let is_local = driver.current()? == driver.machine.module_device(module)?;
        require(is_local, INVALID_HANDLE, "the module belongs to another context")?;
        driver.machine.unload_module(module)
    }

    Work fn cuModuleGetFunction(driver, function: Out<Handle>, module: Handle, name: Text) {
        let is_local = driver.current()? == driver.machine.module_device(module)?;
        require(is_local, INVALID_HANDLE, "the module belongs to another context")?;
        function.set(driver.machine.find_function(module, &name.read()?)?)
    }

    Work fn cuFuncGetAttribute(driver, value: Out<u32>, number: u32, function: Handle) {
        let function = driver.machine.function(function)?;
        value.set(match number {
            0 => function.max_threads,
            1 => function.shared_bytes,
            3 => function.local_bytes,
            // Registers: the interpreter allocates none, and this many never limit a block.
            4 => 32,
            MAX_DYNAMIC_SHARED_BYTES => function.max_dynamic_shared_bytes,
            _ => Err(violation(NOT_SUPPORTED, format!("attribute {number} is not simulated")))?,
        })
    }

    Work fn cuFuncSetAttribute(driver, function: Handle, number: u32, value: u32) {
        let is_known = number == MAX_DYNAMIC_SHARED_BYTES;
        require(is_known, NOT_SUPPORTED, format_args!("attribute {number} is not simulated"))?;
        let device = driver.machine.function(function)?.device;
        let limit = max_shared_bytes(&driver.machine.cards[device]);
        let function = driver.machine.function(function)?;
        require(value <= limit - function.shared_bytes, INVALID_VALUE, "too much shared memory")?;
        function.max_dynamic_shared_bytes = value;
        Ok(())
    }

    Work fn cuLaunchKernel(
        driver, handle: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32,
        block_z: u32, shared_bytes: u32, stream: Handle, parameters: *const *const u8,
        extra: *const *const c_void,
    ) {
        let device = driver.current()?;
        let is_local = driver.machine.stream_device(stream, device)? == device;
        require(is_local, INVALID_HANDLE, "the stream belongs to another context")?;
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        let shape = Shape { grid, block, shared_bytes };
        // SAFETY: these are the lists that the C caller gave to `cuLaunchKernel`.
        let launch = unsafe { driver.admit_launch(handle, shape, parameters, extra) }?;
        let local_bytes = driver.machine.function(handle)?.local_bytes;
        driver.reserve_local(device, local_bytes)?;
        driver.machine.launch(launch, stream, device)
    }

    Work fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        driver, blocks: Out<u32>, function: Handle, threads: u32, shared_bytes: usize,
    ) {
        let device = driver.current()?;
        let card = &driver.machine.cards[device];
        let room = (RESIDENT_THREADS / MULTIPROCESSORS, max_shared_bytes(card));
        let function = driver.machine.function(function)?;
        require(function.device == device, INVALID_HANDLE, "the function is of another context")?;
        blocks.set(function.occupancy((threads, shared_bytes), room)?)
    }
}
