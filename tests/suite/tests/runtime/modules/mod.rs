//! Modules and type parameters through the builder and the macros. The compiler's tests have WESL's
//! own rules.

use std::{fs, ptr};

use anygpu::{CompileErrorKind, Device, Error, Feature, Grid, Kernel, Layout, Result, f16};
use bytemuck::{Pod, Zeroable};

use crate::assert_fails;
use crate::mock::Mock;

anygpu::package! {
    const LIBRARY = ["library/twice.wesl"];
}

#[anygpu::wgsl("generic.wesl", type K, type V, use LIBRARY, doubled = true,)]
mod generic {}

const ONE: Grid = Grid::groups(1);

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Layout)]
#[repr(C)]
struct Pair {
    key: i32,
    value: f32,
}

fn cpu() -> Result<Device> {
    Device::open("cpu".parse()?)
}

#[test]
fn a_typed_kernel_is_built_once_for_each_type() -> Result<()> {
    fn filled<V: Layout>(device: &Device, value: V) -> Result<V> {
        let mut values = device.zeros::<V>(1)?;
        generic::fill::<V>(device, ONE, &mut values, value)?;
        Ok(values.to_vec()?[0])
    }
    let (device, pair) = (cpu()?, Pair { key: -1, value: 0.5 });
    assert_eq!(filled(&device, pair)?, pair);
    assert_eq!(filled(&device, [f16::ONE; 2])?, [f16::ONE; 2]);
    assert_fails!(filled(&device, 1u8), Error::Layout { .. });

    let kernel = generic::fill::kernel::<Pair>()?;
    assert!(ptr::eq(kernel, generic::fill::kernel::<Pair>()?));
    assert_eq!(kernel.parameters()[0].array_stride(), Some(8));

    let mut values = device.upload(&[0i64])?;
    generic::fill(&device, ONE, &mut values, -5i64)?;
    assert_eq!(values.to_vec()?, [-5]);
    Ok(())
}

#[test]
fn a_struct_that_holds_a_type_parameter_is_checked_at_the_launch() -> Result<()> {
    let device = cpu()?;
    let mut pairs = device.zeros::<Pair>(1)?;
    generic::pair::<i32, f32>(&device, ONE, &mut pairs, 2.5)?;
    assert_eq!(pairs.to_vec()?, [Pair { key: 1, value: 2.5 }]);
    assert_fails!(generic::pair::<u32, f32>(&device, ONE, &mut pairs, 2.5), Error::Argument { .. });
    Ok(())
}

#[test]
fn a_typed_kernel_has_the_modules_for_every_flag() -> Result<()> {
    let device = cpu()?;
    let mut count = device.upload(&[generic::STEP])?;
    generic::advance(&device, ONE, &mut count)?;
    let kernel = generic::advance::builder().set("doubled", false).set("squared", true).build()?;
    generic::advance::launch(&kernel, &device, ONE, &mut count)?;
    assert_eq!(count.to_vec()?, [25]);
    Ok(())
}

#[test]
fn two_aliases_of_one_rust_struct_are_one_type() -> Result<()> {
    let source = "alias A = u32; alias B = u32; var<private> a: A; var<private> b: B;
        @compute @workgroup_size(1) fn main() { a = b; a.key++; }";
    Kernel::builder(source).alias_to::<Pair>("A").alias_to::<Pair>("B").build().map(drop)
}

#[test]
fn a_changed_module_makes_another_kernel() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let source =
        "@compute @workgroup_size(package::size::N * runtime::numbers::two::TWO) fn main() {}";
    let builder = Kernel::builder(source).folder(folder.path()).package(LIBRARY);
    let file = folder.path().join("size.wesl");
    for n in [1, 2] {
        fs::write(&file, format!("const N = {n};")).unwrap();
        assert_eq!(builder.clone().build()?.workgroup_size()[0], 2 * n);
    }
    let given = builder.clone().module("package::size", "const N = 3;");
    assert_eq!(given.build()?.workgroup_size()[0], 6);

    fs::write(&file, "\nconst N = M;").unwrap();
    assert_fails!(builder.clone().build(), Error::Compile(it) if (it.file(), it.line()) == (file.to_str(), Some(2)));
    fs::write(&file, [0xff]).unwrap();
    assert_fails!(builder.build(), Error::Compile(it) if it.kind() == CompileErrorKind::Import);
    Ok(())
}

#[test]
fn each_device_gets_the_form_that_its_subgroups_allow() -> Result<()> {
    let source = "@group(0) @binding(0) var<storage, read_write> x: u32;
        @compute @workgroup_size(1) fn main() { @if(subgroups) x = subgroupAdd(1u); @else x = 2; }";
    let (kernel, (_mock, without), with) = (Kernel::wgsl(source)?, Mock::opened(), cpu()?);
    assert!(!kernel.features().contains(Feature::Subgroups));
    without.prepare(&kernel)?;
    let forced = Kernel::builder(source).set("subgroups", true).build()?;
    assert_fails!(without.prepare(&forced), Error::MissingFeature { .. });

    let mut x = with.zeros::<u32>(1)?;
    with.launch(&kernel, ONE, (&mut x,))?;
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}
