! LU factorisation without pivoting, one column to a step so that a large matrix fits the time.
module factorisation
    use iso_c_binding
    implicit none
    real(c_double), allocatable :: original(:, :), factors(:, :)
    integer :: order, column
contains
    subroutine lu(n, a, k)
        integer, intent(in) :: n, k
        real(c_double), intent(inout) :: a(n, n)
        integer :: i, j
        do i = k + 1, n
            a(i, k) = a(i, k)/a(k, k)
        end do
        do j = k + 1, n
            do i = k + 1, n
                a(i, j) = a(i, j) - a(i, k)*a(k, j)
            end do
        end do
    end subroutine

    subroutine lu_setup(bytes) bind(C)
        integer(c_long), value :: bytes
        integer :: i
        order = int(sqrt(bytes/16d0))
        allocate (original(order, order))
        call random_number(original)
        ! A dominant diagonal needs no pivoting.
        do i = 1, order
            original(i, i) = original(i, i) + order
        end do
        factors = original
        column = 1
    end subroutine

    real(c_double) function lu_step() bind(C)
        real(c_double) :: rest
        if (column == order) then
            factors = original
            column = 1
        end if
        call lu(order, factors, column)
        rest = order - column
        lu_step = rest + 2*rest**2
        column = column + 1
    end function
end module
