! The same calls through mpif.h, use mpi or use mpi_f08, on 2 ranks.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program bindings
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: rank, ierr, class, length, sent(8), received(8), counts(2), places(2)
  integer(kind=MPI_ADDRESS_KIND) :: bound
  logical :: found
  character(len=MPI_MAX_OBJECT_NAME) :: name
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Comm) :: copy

  sent = 1
  counts = 2
  places = [0, 4]
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Irecv(received, 8, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1), ierr)
  call MPI_Isend(sent, 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2), ierr)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierr)
  call MPI_Sendrecv(sent, 5, MPI_INTEGER, 1 - rank, 1, received, 8, MPI_INTEGER, 1 - rank, 1, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, received, 2, MPI_INTEGER, MPI_COMM_WORLD, ierr)
  ! Open MPI's binding calls MPI_Comm_size here, and the next never reaches C.
  call MPI_Alltoallv(sent, counts, places, MPI_INTEGER, received, counts, places, MPI_INTEGER, &
                     MPI_COMM_WORLD, ierr)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, found, ierr)
  if (.not. found .or. bound < 32767) stop 1

  call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierr)
  call MPI_Comm_set_name(copy, 'from Fortran', ierr)
  call MPI_Comm_get_name(copy, name, length, ierr)
  if (name /= 'from Fortran') stop 2
  call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN, ierr)
  call MPI_Send(sent, 1, MPI_INTEGER, 99, 0, copy, ierr)
  call MPI_Error_class(ierr, class, length)
  if (class /= MPI_ERR_RANK) stop 3
  call MPI_Barrier(copy, ierr)
  call MPI_Finalize(ierr)
end program
