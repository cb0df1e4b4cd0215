! A seven-point stencil on a cube.
module diffusion
    use iso_c_binding
    implicit none
    real(c_double), allocatable :: field(:, :, :), spare(:, :, :)
    integer :: side
contains
    subroutine heat(n, u, next)
        integer, intent(in) :: n
        real(c_double), intent(in) :: u(0:n + 1, 0:n + 1, 0:n + 1)
        real(c_double), intent(inout) :: next(0:n + 1, 0:n + 1, 0:n + 1)
        integer :: i, j, k
        do k = 1, n
            do j = 1, n
                do i = 1, n
                    next(i, j, k) = 0.4d0*u(i, j, k) + 0.1d0*(u(i - 1, j, k) + u(i + 1, j, k) &
                        + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1))
                end do
            end do
        end do
    end subroutine

    subroutine heat_setup(bytes) bind(C)
        integer(c_long), value :: bytes
        ! Whole vectors at every size, or remainders would decide which size is faster.
        side = nint(((bytes/16d0)**(1d0/3) - 2)/8)*8
        allocate (field(0:side + 1, 0:side + 1, 0:side + 1))
        call random_number(field)
        spare = field
    end subroutine

    real(c_double) function heat_step() bind(C)
        call heat(side, field, spare)
        call heat(side, spare, field)
        heat_step = 2*8*dble(side)**3
    end function
end module
