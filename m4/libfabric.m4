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
                [AC_MSG_ERROR([--with-libfabric: there is no $with_libfabric/include/rdma/fabric.h])])
            shim_prefix=`cd "$with_libfabric" && pwd`
            shim_libdir=$shim_prefix/lib
            AS_IF([test -e "$shim_prefix/lib64/libfabric.so"], [shim_libdir=$shim_prefix/lib64])
            FABRIC_CFLAGS=-I$shim_prefix/include
            FABRIC_LIBS="-L$shim_libdir -lfabric"
            shim_search=$shim_libdir/pkgconfig
        ])
    SHIM_PACKAGE([FABRIC], [libfabric], [rdma/fabric.h], [-lfabric], [],
        [AC_MSG_ERROR([libfabric's headers (libfabric-dev) are missing. Install them, or pass --with-libfabric=PREFIX.])])

    FABRIC_STATIC_LIBS=`PKG_CONFIG_PATH=$shim_search $PKG_CONFIG --static --libs libfabric 2>/dev/null`
    : "${FABRIC_STATIC_LIBS:=$FABRIC_LIBS}"
    AC_SUBST([FABRIC_STATIC_LIBS])
])
