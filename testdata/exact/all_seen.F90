! Spends its time in MPI's Fortran binding: in a function that is not wrapped, and in one that is.
program all_seen
  implicit none
  include 'mpif.h'
  integer :: rank, error, i
  double precision :: start

  call MPI_Init(error)
  start = MPI_Wtime()
  do while (MPI_Wtime() < start + 0.3)
  end do
  do i = 1, 3000000
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  end do
  call MPI_Finalize(error)
end program
