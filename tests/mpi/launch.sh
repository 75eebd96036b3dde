#!/bin/sh
# Usage: launch.sh RANKS COMMAND...
# Open MPI's mpirun on this machine alone: over shared memory and loopback, with any number of
# ranks, as any user, and for at most LAUNCH_SECONDS. Containers often forbid its single-copy calls.
# Open MPI 4 has no setting that binds mpirun's own control port to one interface.
set -eu
ranks=$1
shift
exec mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout "${LAUNCH_SECONDS:-240}" \
    --mca plm isolated --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader \
    --mca btl_vader_single_copy_mechanism none --mca mpi_yield_when_idle 1 -n "$ranks" "$@"
