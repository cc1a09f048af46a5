! A put into memory of MPI_Alloc_mem, through the module that BINDING names.
program alloc_mem
  use BINDING
  use iso_c_binding
  implicit none
#if MODERN
  type(MPI_Win) :: window
  type(c_ptr) :: base
#else
  integer :: window
  integer(MPI_ADDRESS_KIND) :: base
#endif
  integer :: rank, error
  integer, pointer, asynchronous :: words(:)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Alloc_mem(8_MPI_ADDRESS_KIND, MPI_INFO_NULL, base, error)
  call c_f_pointer(transfer(base, c_null_ptr), words, [2])
  words = [rank, -1]
  call MPI_Win_create(words, 8_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
  call MPI_Win_fence(0, window, error)
  call MPI_Put(words, 1, MPI_INTEGER, 1 - rank, 1_MPI_ADDRESS_KIND, 1, MPI_INTEGER, window, error)
  call MPI_Win_fence(0, window, error)
  if (words(2) /= 1 - rank) error stop 'wrong data'
  call MPI_Win_free(window, error)
  call MPI_Free_mem(words, error)
  call MPI_Finalize(error)
end program
