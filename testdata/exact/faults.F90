! Mistakes on 3 ranks, as in faults.c.
program faults
  use mpi
  implicit none
  character(len=16) :: scene
  integer :: rank, error, request, numbers(8) = 0, sums(8)
  real :: reals(8)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, scene)
  select case (scene)
  case ('types')
    if (rank == 0) call MPI_Send(numbers, 4, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error) ! send
    if (rank == 1) call MPI_Recv(reals, 4, MPI_REAL, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! receive
  case ('roots')
    call MPI_Bcast(numbers, 1, MPI_INTEGER, rank, MPI_COMM_WORLD, error) ! roots
  case ('operations')
    call MPI_Allreduce(numbers, sums, 2, MPI_INTEGER, merge(MPI_MIN, MPI_SUM, rank == 1), MPI_COMM_WORLD, error) ! operations
  case ('leak')
    if (rank == 2) call MPI_Irecv(reals, 1, MPI_REAL, 0, 4, MPI_COMM_WORLD, request, error) ! leak
  case ('deadlock')
    if (rank < 2) call MPI_Recv(reals, 1, MPI_REAL, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! deadlock
  end select
  call MPI_Finalize(error)
end program faults
