! A matrix times a vector in single precision, by columns, in array syntax.
module algebra
    use iso_c_binding
    implicit none
    real, allocatable :: matrix(:, :), vector(:), image(:)
contains
    subroutine matvec(a, x, y)
        real, contiguous, intent(in) :: a(:, :), x(:)
        real, contiguous, intent(inout) :: y(:)
        integer :: j
        do j = 1, size(x)
            y = y + a(:, j)*x(j)
        end do
    end subroutine

    subroutine matvec_setup(bytes) bind(C)
        integer(c_long), value :: bytes
        integer :: n
        n = int(sqrt(bytes/4d0))/16*16
        allocate (matrix(n, n), vector(n), image(n))
        call random_number(matrix)
        call random_number(vector)
        image = 0
    end subroutine

    real(c_double) function matvec_step() bind(C)
        call matvec(matrix, vector, image)
        matvec_step = 2*dble(size(matrix))
    end function
end module
