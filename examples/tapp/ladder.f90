! TAPP from Fortran: coupled cluster's ladder term, r(a,b,i,j) += 1/2 v(a,b,c,d) t(c,d,i,j),
! checked against sum(). The interfaces pass TAPP's objects, which are integers, by value.
program ladder
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: TAPP_F64 = 1, TAPP_IDENTITY = 0, TAPP_DEFAULT_PREC = -1

  ! Each is written out, since gfortran 12 loses `value` in procedures of one abstract interface.
  interface
    integer(c_int) function create_handle(object) bind(c, name="TAPP_create_handle")
      import
      integer(c_intptr_t), intent(out) :: object
    end function
    integer(c_int) function create_executor(object) bind(c, name="TAPP_create_executor")
      import
      integer(c_intptr_t), intent(out) :: object
    end function
    integer(c_int) function destroy_handle(object) bind(c, name="TAPP_destroy_handle")
      import
      integer(c_intptr_t), value :: object
    end function
    integer(c_int) function destroy_executor(object) bind(c, name="TAPP_destroy_executor")
      import
      integer(c_intptr_t), value :: object
    end function
    integer(c_int) function destroy_status(object) bind(c, name="TAPP_destroy_status")
      import
      integer(c_intptr_t), value :: object
    end function
    integer(c_int) function destroy_info(object) bind(c, name="TAPP_destroy_tensor_info")
      import
      integer(c_intptr_t), value :: object
    end function
    integer(c_int) function destroy_product(object) bind(c, name="TAPP_destroy_tensor_product")
      import
      integer(c_intptr_t), value :: object
    end function
    integer(c_int) function create_info(info, datatype, rank, extents, strides) &
        bind(c, name="TAPP_create_tensor_info")
      import
      integer(c_intptr_t), intent(out) :: info
      integer(c_int), value :: datatype, rank
      integer(c_int64_t), intent(in) :: extents(*), strides(*)
    end function
    integer(c_int) function create_product(plan, handle, op_a, a, indices_a, op_b, b, indices_b, &
        op_c, c, indices_c, op_d, d, indices_d, prec) bind(c, name="TAPP_create_tensor_product")
      import
      integer(c_intptr_t), intent(out) :: plan
      integer(c_intptr_t), value :: handle, a, b, c, d
      integer(c_int), value :: op_a, op_b, op_c, op_d, prec
      integer(c_int64_t), intent(in) :: indices_a(*), indices_b(*), indices_c(*), indices_d(*)
    end function
    ! The data go as addresses, since Fortran forbids one array as both C and D.
    integer(c_int) function execute_product(plan, executor, status, alpha, a, b, beta, c, d) &
        bind(c, name="TAPP_execute_product")
      import
      integer(c_intptr_t), value :: plan, executor
      integer(c_intptr_t), intent(out) :: status
      type(c_ptr), value :: alpha, a, b, beta, c, d
    end function
    logical(c_bool) function check_success(error) bind(c, name="TAPP_check_success")
      import
      integer(c_int), value :: error
    end function
    integer(c_size_t) function explain_error(error, capacity, text) &
        bind(c, name="TAPP_explain_error")
      import
      integer(c_int), value :: error
      integer(c_size_t), value :: capacity
      character(kind=c_char), intent(out) :: text(*)
    end function
  end interface

  integer, parameter :: no = 3, nv = 7
  real(c_double), target :: v(nv, nv, nv, nv), t(nv, nv, no, no), r(nv, nv, no, no)
  real(c_double), target :: alpha = 0.5_c_double, beta = 1
  real(c_double) :: expected(nv, nv, no, no)
  integer(c_intptr_t) :: handle, executor, v_info, t_info, plan, status
  integer :: a, b, i, j

  v = reshape([(sin(real(i, c_double)), i = 1, size(v))], shape(v))
  t = reshape([(cos(real(i, c_double)), i = 1, size(t))], shape(t))
  r = 1
  do concurrent (a = 1:nv, b = 1:nv, i = 1:no, j = 1:no)
    expected(a, b, i, j) = r(a, b, i, j) + alpha * sum(v(a, b, :, :) * t(:, :, i, j))
  end do

  call check(create_handle(handle))
  call check(create_executor(executor))
  call describe(shape(v, c_int64_t), v_info)
  call describe(shape(t, c_int64_t), t_info)
  call check(create_product(plan, handle, &
                            TAPP_IDENTITY, v_info, indices("abcd"), &
                            TAPP_IDENTITY, t_info, indices("cdij"), &
                            TAPP_IDENTITY, t_info, indices("abij"), &
                            TAPP_IDENTITY, t_info, indices("abij"), TAPP_DEFAULT_PREC))
  call check(execute_product(plan, executor, status, c_loc(alpha), c_loc(v), c_loc(t), &
                             c_loc(beta), c_loc(r), c_loc(r)))
  call check(destroy_status(status))
  call check(destroy_product(plan))
  call check(destroy_info(t_info))
  call check(destroy_info(v_info))
  call check(destroy_executor(executor))
  call check(destroy_handle(handle))

  print "(a, es8.1)", "largest error: ", maxval(abs(r - expected))
  if (.not. all(abs(r - expected) < 1e-12_c_double)) error stop "the result is wrong"

contains

  subroutine check(error)
    integer(c_int), intent(in) :: error
    character(kind=c_char, len=512) :: text
    integer(c_size_t) :: length
    if (check_success(error)) return
    length = explain_error(error, len(text, c_size_t), text)
    print "(a)", text(:length)
    error stop 1
  end subroutine

  ! A whole array, whose first index is the fastest.
  subroutine describe(extents, info)
    integer(c_int64_t), intent(in) :: extents(:)
    integer(c_intptr_t), intent(out) :: info
    integer :: k
    call check(create_info(info, TAPP_F64, size(extents, kind=c_int), extents, &
                           [(product(extents(:k - 1)), k = 1, size(extents))]))
  end subroutine

  function indices(letters)
    character(*), intent(in) :: letters
    integer(c_int64_t) :: indices(len(letters))
    integer :: k
    indices = [(iachar(letters(k:k), c_int64_t), k = 1, len(letters))]
  end function

end program
