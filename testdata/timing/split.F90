! The same split in Fortran, under two frames of 1 MB each. Build with -fstack-arrays -fno-inline.
! The clock is read less often than the kernel ticks; include/burn.h says why.
#define BURN(seconds) call cpu_time(start); now = start; \
  do while (now < start + seconds); do i = 1, 2000000; x = x * 0.5d0 + 1; end do; call cpu_time(now); end do
module kernels
  implicit none
  double precision, volatile :: x = 0
  double precision :: start, now
  integer :: i
contains
  subroutine sixty()
    BURN(0.3d0)
  end subroutine
  subroutine thirty()
    BURN(0.15d0)
  end subroutine
  subroutine ten()
    BURN(0.05d0)
  end subroutine
  subroutine inner(n)
    integer, intent(in) :: n
    double precision, volatile :: scratch(n)
    scratch(n) = 1
    call sixty()
    call thirty()
    x = scratch(n)
  end subroutine
  subroutine outer(n)
    integer, intent(in) :: n
    double precision, volatile :: scratch(n)
    scratch(n) = 1
    call inner(n)
    call ten()
    x = scratch(n)
  end subroutine
end module

program split
  use mpi
  use kernels, only: outer
  implicit none
  integer :: round, ierr
  call MPI_Init(ierr)
  do round = 1, 3
    call outer(131072 + command_argument_count())
    call MPI_Barrier(MPI_COMM_WORLD, ierr) ! marks the barrier
  end do
  call MPI_Finalize(ierr)
end program
