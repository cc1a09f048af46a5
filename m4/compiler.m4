# SHIM_REQUIRE_CXX20
# Stops unless the C++ compiler and its library speak C++20.
AC_DEFUN([SHIM_REQUIRE_CXX20], [
    AC_LANG_PUSH([C++])
    AC_MSG_CHECKING([whether $CXX supports C++20])
    shim_saved=$CXXFLAGS
    CXXFLAGS="-std=c++20 $CXXFLAGS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[
        #include <atomic>
        #include <span>
    ]], [[
        int word = 0;
        return std::atomic_ref<int>(std::span<int>(&word, 1).front()).load();
    ]])], [AC_MSG_RESULT([yes])], [
        AC_MSG_RESULT([no])
        AC_MSG_ERROR([$CXX cannot build C++20. Name a newer GCC or Clang with CXX=.])
    ])
    CXXFLAGS=$shim_saved
    AC_LANG_POP([C++])
])

# SHIM_WERROR
# Sets WERROR. It is off unless asked for, since a newer compiler's warning must not stop a user.
AC_DEFUN([SHIM_WERROR], [
    AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
    AS_IF([test "$enable_werror" = yes], [WERROR=-Werror], [WERROR=])
    AC_SUBST([WERROR])
])
