! Writes and reads files through Fortran's units, and has one parallel region, of 3 calls.
program file_units
  implicit none
  include 'mpif.h'
  integer :: error, i, step
  double precision :: field(50000)
  call MPI_Init(error)
  do step = 1, 3
    !$omp parallel do
    do i = 1, size(field)
      field(i) = i*step
    end do
  end do
  open (10, file='formatted.dat')
  write (10, '(4es24.16)') field
  rewind (10)
  read (10, *) field
  close (10)
  open (11, file='unformatted.dat', form='unformatted')
  write (11) field
  write (11) step
  close (11)
  call MPI_Finalize(error)
end program
