! A ring of puts from Fortran, through the module that BINDING names.
program ring
  use BINDING
  implicit none
#if MODERN
  type(MPI_Win) :: window
#else
  integer :: window
#endif
  integer :: rank, ranks, error
  integer, asynchronous :: words(2)
  integer(MPI_ADDRESS_KIND) :: bytes, flavor
  logical :: found

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  words = [rank, -1]
  call MPI_Win_create(words, 8_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
  call MPI_Win_get_attr(window, MPI_WIN_SIZE, bytes, found, error)
  call MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, flavor, found, error)
  call MPI_Win_fence(0, window, error)
  call MPI_Put(words, 1, MPI_INTEGER, mod(rank + 1, ranks), 1_MPI_ADDRESS_KIND, 1, MPI_INTEGER, &
               window, error)
  call MPI_Win_fence(0, window, error)
  if (words(2) /= mod(rank + ranks - 1, ranks)) error stop 'wrong data'
  if (bytes /= 8 .or. flavor /= MPI_WIN_FLAVOR_CREATE) error stop 'wrong attributes'
  call MPI_Win_free(window, error)
  call MPI_Finalize(error)
end program
