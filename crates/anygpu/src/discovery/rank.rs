//! Which of a job's processes on this host this one is.

use std::env;

use crate::{Error, Result};

/// The innermost launcher comes first: torchrun may run under mpirun, and either under Slurm.
const VARIABLES: [&str; 5] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "SLURM_LOCALID",
];

/// This process's number among those of its job on this host, as set by torchrun, Open MPI,
/// MVAPICH, MPICH or Slurm. It is `None` under none of them.
///
/// It needs no MPI library, and can be called before one is initialised.
pub fn local_rank() -> Result<Option<usize>> {
    let mut set = VARIABLES.into_iter().filter_map(|variable| {
        let value = env::var_os(variable)?.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then_some((variable, value))
    });
    set.next()
        .map(|(variable, value)| value.parse().map_err(|_| Error::Rank { variable, value }))
        .transpose()
}
