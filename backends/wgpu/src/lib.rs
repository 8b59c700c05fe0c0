//! The Vulkan, Metal and DX12 backend of anygpu.
