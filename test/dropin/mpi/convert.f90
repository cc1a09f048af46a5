! An assignment between two images that converts the type. OpenCoarrays converts what it has asked
! MPI_Get for before it completes that call.
program convert
  implicit none
  integer :: whole(4)[*]
  real(8) :: converted(4)[*]
  integer :: other

  other = 3 - this_image()
  whole = [1, 2, 3, 4] * 1000 + this_image()
  converted = 0
  sync all
  converted(:)[other] = whole(:)[other]
  sync all
  if (any(nint(converted) /= whole)) error stop 'wrong values'
end program
