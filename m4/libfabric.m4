# SHIM_NO_FABRIC_HEADERS(PREFIX, MESSAGE)
# Stops with MESSAGE. If PREFIX is a conda environment, it adds the cure for one.
AC_DEFUN([SHIM_NO_FABRIC_HEADERS], [
    shim_cure=
    AS_IF([test -d "$1/conda-meta"], [shim_cure="
conda-forge's libfabric 2 comes without headers. Take them from 1.22; ofishim still runs on 2:
    conda create -p \$HOME/libfabric-headers -c conda-forge libfabric=1.22
    ./configure --with-libfabric=\$HOME/libfabric-headers"])
    AC_MSG_ERROR([$2$shim_cure])
])

# SHIM_LIBFABRIC
# Sets FABRIC_CFLAGS, and FABRIC_LIBS and FABRIC_STATIC_LIBS for programs that link libfabric.
AC_DEFUN([SHIM_LIBFABRIC], [
    AC_ARG_WITH([libfabric], AS_HELP_STRING([--with-libfabric=PREFIX],
        [take libfabric's headers from PREFIX/include]), [], [with_libfabric=yes])
    shim_search=$PKG_CONFIG_PATH
    AS_CASE([$with_libfabric],
        [yes], [],
        [no], [AC_MSG_ERROR([libfabric's headers are required])],
        [
            AS_IF([test ! -f "$with_libfabric/include/rdma/fabric.h"],
                [SHIM_NO_FABRIC_HEADERS([$with_libfabric],
                    [--with-libfabric: there is no $with_libfabric/include/rdma/fabric.h])])
            shim_prefix=`cd "$with_libfabric" && pwd`
            shim_libdir=$shim_prefix/lib
            AS_IF([test -e "$shim_prefix/lib64/libfabric.so"], [shim_libdir=$shim_prefix/lib64])
            FABRIC_CFLAGS=-I$shim_prefix/include
            FABRIC_LIBS="-L$shim_libdir -lfabric"
            shim_search=$shim_libdir/pkgconfig
        ])
    SHIM_PACKAGE([FABRIC], [libfabric], [rdma/fabric.h], [-lfabric], [],
        [SHIM_NO_FABRIC_HEADERS([$CONDA_PREFIX],
            [libfabric's headers (libfabric-dev) are missing. Install them, or pass --with-libfabric=PREFIX.])])

    shim_saved=$CPPFLAGS
    CPPFLAGS="$FABRIC_CFLAGS $CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
        #include <rdma/fabric.h>
        _Static_assert(FI_MAJOR_VERSION > 1 || FI_MINOR_VERSION >= 15, "too old");
    ]])], [], [AC_MSG_ERROR([libfabric's headers are older than 1.15. Pass --with-libfabric=PREFIX for newer ones, such as conda-forge's libfabric=1.22.])])
    CPPFLAGS=$shim_saved

    FABRIC_STATIC_LIBS=`PKG_CONFIG_PATH=$shim_search $PKG_CONFIG --static --libs libfabric 2>/dev/null`
    : "${FABRIC_STATIC_LIBS:=$FABRIC_LIBS}"
    AC_SUBST([FABRIC_STATIC_LIBS])
])
