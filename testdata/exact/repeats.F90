! Each call is made 20,000 times at one site, on 2 ranks, with 1 to 3 integers.
program repeats
  use mpi
  implicit none
  integer :: rank, ierr, request, i, n, out(3), in(3)
  logical :: flag

  out = 1
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  do i = 0, 19999
    n = merge(1, 3, mod(i, 100) < 50)
    call MPI_Irecv(in, 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, ierr)
    call MPI_Send(out, n, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, ierr)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
    call MPI_Allreduce(out, in, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    if (ierr /= 0 .or. in(n) /= 2) error stop
  end do
  do i = 0, 19999
    call MPI_Iprobe(1 - rank, 1, MPI_COMM_WORLD, flag, MPI_STATUS_IGNORE, ierr)
    if (ierr /= 0 .or. flag) error stop
  end do
  call MPI_Finalize(ierr)
end program
