# SHIM_MPI_FLAGS(WRAPPER)
# Sets shim_cflags and shim_libs to what WRAPPER adds, so that one compiler builds for every MPI.
# Both stay empty for a wrapper that does not tell, which works when it is also CC, as Cray's is.
AC_DEFUN([SHIM_MPI_FLAGS], [
    shim_cflags=
    shim_libs=
    shim_previous=
    for shim_word in `$1 -show 2>/dev/null`; do
        AS_CASE([$shim_previous:$shim_word],
            [*:-I*|*:-D*], [shim_cflags="$shim_cflags $shim_word"],
            [-Xlinker:*|*:-Xlinker|*:-L*|*:-l*|*:-Wl,*], [shim_libs="$shim_libs $shim_word"])
        shim_previous=$shim_word
    done
    SHIM_SYSTEM_INCLUDES([shim_cflags])
])

# SHIM_MPI_FAMILY
# Sets shim_family to the ABI that those flags link: openmpi, mpich (and its kin), mpiabi (the
# standard ABI of MPI 5), or nothing.
AC_DEFUN([SHIM_MPI_FAMILY], [
    shim_saved_cppflags=$CPPFLAGS
    shim_saved_libs=$LIBS
    CPPFLAGS="$shim_cflags $CPPFLAGS"
    LIBS="$shim_libs $LIBS"
    shim_family=
    for shim_pair in openmpi:OPEN_MPI mpich:MPICH_VERSION mpiabi:MPI_ABI_VERSION; do
        AC_LINK_IFELSE([AC_LANG_PROGRAM([[
            #include <mpi.h>
            #ifndef ${shim_pair#*:}
            #error another family
            #endif
        ]], [[return MPI_Finalize();]])], [shim_family=${shim_pair%:*}; break])
    done
    CPPFLAGS=$shim_saved_cppflags
    LIBS=$shim_saved_libs
])

# SHIM_MPI
# Sets MPIS to the families found, and MPI_SETTINGS to the make variables of each. The first wrapper
# of a family wins, so the module that a user has loaded beats the distribution's MPI.
AC_DEFUN([SHIM_MPI], [
    AC_ARG_WITH([mpi], AS_HELP_STRING([--with-mpi=WRAPPERS],
        [build the Global Arrays drop-ins for these MPI C compilers, separated by commas
         @<:@default: those of mpicc,mpicc.openmpi,mpicc.mpich,mpicc_abi that work@:>@]), [], [with_mpi=auto])
    AS_CASE([$with_mpi],
        [no], [shim_wrappers=],
        [auto|yes], [shim_wrappers="$MPICC mpicc mpicc.openmpi mpicc.mpich mpicc_abi"],
        [shim_wrappers=`AS_ECHO(["$with_mpi"]) | tr , ' '`])
    MPIS=
    MPI_SETTINGS=
    for shim_wrapper in $shim_wrappers; do
        AC_MSG_CHECKING([for the MPI of $shim_wrapper])
        shim_family=
        AS_IF([test -d "$shim_wrapper"], [shim_wrapper=$shim_wrapper/bin/mpicc])
        AS_IF([shim_path=`command -v "$shim_wrapper"`], [
            SHIM_MPI_FLAGS(["$shim_path"])
            SHIM_MPI_FAMILY
        ])
        AC_MSG_RESULT([${shim_family:-none}])
        AS_CASE([$shim_family:$with_mpi],
            [:auto|:yes], [continue],
            [:*], [AC_MSG_ERROR([$shim_wrapper is no working compiler of Open MPI, of the MPICH family or of the MPI 5 ABI. See config.log.])])
        AS_CASE([" $MPIS "], [*" $shim_family "*], [continue])

        # Debian's plain names are alternatives, each of which may lead to another MPI.
        AS_IF([test "$shim_path" -ef "$shim_path.$shim_family"], [shim_path=$shim_path.$shim_family])
        MPIS="$MPIS $shim_family"
        MPI_SETTINGS="$MPI_SETTINGS
MPICC_$shim_family = $shim_path
MPIEXEC_$shim_family = `AS_ECHO(["$shim_path"]) | sed -e 's|mpicc_abi$|mpicc|' -e 's|\(.*\)mpicc|\1mpiexec|'`
MPI_CFLAGS_$shim_family = $shim_cflags -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX
MPI_LIBS_$shim_family =$shim_libs"
    done
    AS_IF([test "$with_mpi" = yes && test -z "$MPIS"],
        [AC_MSG_ERROR([no MPI was found. Name its compiler with --with-mpi=PATH.])])
    AC_SUBST([MPIS])
    AC_SUBST([MPI_SETTINGS])
])
