! Regions from Fortran: one name ends as IPM wants it, and one is padded with blanks.
program regions
  implicit none
  include 'mpif.h'
  external mpi_pcontrol
  character(len=12) :: padded = 'padded'
  integer :: error

  call mpi_init(error)
  call mpi_pcontrol(1, 'ended' // char(0))
  call mpi_barrier(mpi_comm_world, error)
  call mpi_pcontrol(1, padded)
  call mpi_barrier(mpi_comm_world, error)
  call mpi_pcontrol(-1, padded)
  call mpi_pcontrol(-1, 'ended' // char(0))
  call mpi_barrier(mpi_comm_world, error)
  call mpi_finalize(error)
end program
