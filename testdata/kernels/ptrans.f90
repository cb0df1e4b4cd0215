! Adds a multiple of one matrix's transpose to another, without blocking.
module transposition
    use iso_c_binding
    implicit none
    real(c_double), allocatable :: total(:, :), term(:, :)
    integer :: order, done
    ! A step takes this many columns, since a whole large matrix would take too long.
    integer, parameter :: panel = 256
contains
    subroutine ptrans(n, first, last, alpha, a, b)
        integer, intent(in) :: n, first, last
        real(c_double), intent(in) :: alpha, b(n, n)
        real(c_double), intent(inout) :: a(n, n)
        integer :: i, j
        do j = first, last
            do i = 1, n
                a(i, j) = a(i, j) + alpha*b(j, i)
            end do
        end do
    end subroutine

    subroutine ptrans_setup(bytes) bind(C)
        integer(c_long), value :: bytes
        order = int(sqrt(bytes/16d0))/10*10
        allocate (total(order, order), term(order, order))
        call random_number(total)
        call random_number(term)
        done = 0
    end subroutine

    real(c_double) function ptrans_step() bind(C)
        integer :: last
        last = min(done + panel, order)
        call ptrans(order, done + 1, last, 0.3d0, total, term)
        ptrans_step = 2d0*order*(last - done)
        done = mod(last, order)
    end function
end module
