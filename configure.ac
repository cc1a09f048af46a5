AC_PREREQ([2.69])
AC_INIT([ofishim], m4_esyscmd_s([
    sed -n 's/^#define OFISHIM_VERSION_[A-Z]* //p' include/ofishim/status.h | paste -s -d .]))
AC_CONFIG_SRCDIR([include/ofishim/ofishim.h])
m4_include([m4/compiler.m4])
m4_include([m4/package.m4])
m4_include([m4/libfabric.m4])
m4_include([m4/mpi.m4])

# Instead of autoconf's -g -O2: mk/compile.mk chooses by target, unless the user does.
: "${CFLAGS=}" "${CXXFLAGS=}"
AC_PROG_CC
AC_PROG_CXX
AC_CHECK_TOOL([AR], [ar])
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config], [false])
SHIM_REQUIRE_CXX20
SHIM_OWN_CXX_RUNTIME
SHIM_WERROR

SHIM_LIBFABRIC
SHIM_MPI

AC_ARG_ENABLE([tool], AS_HELP_STRING([--disable-tool],
    [do not build bin/ofishim, which needs CLI11 and nlohmann-json]), [], [enable_tool=yes])
AS_IF([test "$enable_tool" = yes], [
    AC_LANG_PUSH([C++])
    m4_define([shim_tool_cure], [Install it, or pass --disable-tool.])
    SHIM_PACKAGE([CLI11], [CLI11], [CLI/CLI.hpp], [], [],
        [AC_MSG_ERROR([CLI11 (libcli11-dev) is missing. shim_tool_cure])])
    SHIM_PACKAGE([JSON], [nlohmann_json], [nlohmann/json.hpp], [], [],
        [AC_MSG_ERROR([nlohmann-json (nlohmann-json3-dev) is missing. shim_tool_cure])])
    AC_LANG_POP([C++])
])
AC_SUBST([enable_tool])

SHIM_PACKAGE([XXHASH], [libxxhash], [xxhash.h], [], [],
    [AC_MSG_ERROR([xxHash's header (libxxhash-dev) is missing.])])

SHIM_PACKAGE([CMOCKA], [cmocka], [cmocka.h], [-lcmocka], [have_cmocka=yes], [have_cmocka=no])
AC_SUBST([have_cmocka])

AC_CONFIG_FILES([config.mk:mk/config.mk.in])
AS_IF([test ! "$srcdir" -ef .], [AC_CONFIG_FILES([Makefile:mk/out-of-tree.mk.in])])
AC_OUTPUT

AC_MSG_NOTICE([ofishim $PACKAGE_VERSION
    prefix:                  $prefix
    Global Arrays drop-ins: ${MPIS:- none, for want of an MPI}
    bin/ofishim:             $enable_tool
    tests (need CMocka):     $have_cmocka])
