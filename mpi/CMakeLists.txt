# libeinloom_mpi.
