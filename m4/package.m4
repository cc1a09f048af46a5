# SHIM_SYSTEM_INCLUDES(VARIABLE)
# Turns -I into -isystem, so that other projects' headers are not held to our warnings.
AC_DEFUN([SHIM_SYSTEM_INCLUDES], [
    $1=`AS_ECHO([" $$1 "]) | sed -e 's| -I/usr/include/* | |g' -e 's| -I| -isystem |g'`
])

# SHIM_PACKAGE(PREFIX, MODULE, HEADER, USUAL-LIBS, IF-FOUND, IF-MISSING)
# Sets PREFIX_CFLAGS and PREFIX_LIBS: as the user gave them, else by pkg-config, else the usual.
AC_DEFUN([SHIM_PACKAGE], [
    AC_ARG_VAR([$1_CFLAGS], [compiler flags for $2])
    AC_ARG_VAR([$1_LIBS], [linker flags for $2])
    AC_MSG_CHECKING([for $2])
    : "${$1_CFLAGS:=`$PKG_CONFIG --cflags $2 2>/dev/null`}"
    : "${$1_LIBS:=`$PKG_CONFIG --libs $2 2>/dev/null || AS_ECHO(["$4"])`}"
    SHIM_SYSTEM_INCLUDES([$1_CFLAGS])
    shim_saved=$CPPFLAGS
    CPPFLAGS="$$1_CFLAGS $CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
        #if !__has_include(<$3>)
        #error missing
        #endif
        int found;
    ]])], [shim_found=yes], [shim_found=no])
    CPPFLAGS=$shim_saved
    AC_MSG_RESULT([$shim_found])
    AS_IF([test "$shim_found" = yes], [$5], [$6])
])
