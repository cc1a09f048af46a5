# SHIM_REQUIRE_CXX20
# Stops unless the C++ compiler and its library speak as much of C++20 as GCC 11 does.
AC_DEFUN([SHIM_REQUIRE_CXX20], [
    AC_LANG_PUSH([C++])
    AC_MSG_CHECKING([whether $CXX supports C++20])
    shim_saved=$CXXFLAGS
    CXXFLAGS="-std=c++20 $CXXFLAGS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[
        #include <atomic>
        #include <bit>
        #include <memory>
        #include <ranges>
        #include <span>
    ]], [[
        const auto word = std::make_unique_for_overwrite<int[]>(1);
        word[0] = std::bit_cast<int>(0.0F);
        return std::atomic_ref<int>(*std::ranges::begin(std::span(word.get(), 1))).load();
    ]])], [AC_MSG_RESULT([yes])], [
        AC_MSG_RESULT([no])
        AC_MSG_ERROR([$CXX cannot build C++20. It takes GCC 11 or Clang 14, or later: name one with CXX= and CC=.])
    ])
    CXXFLAGS=$shim_saved
    AC_LANG_POP([C++])
])

# SHIM_OWN_CXX_RUNTIME
# Sets OWN_CXX_RUNTIME, the flag that links the C++ library into a file. It stays empty where that
# library's archive is a package of its own, as on RHEL, and is not installed. libgcc_s stays shared:
# any release of it will do, and an exception cannot pass between two unwinders.
AC_DEFUN([SHIM_OWN_CXX_RUNTIME], [
    AC_LANG_PUSH([C++])
    AC_MSG_CHECKING([for a static C++ run time])
    shim_saved=$LDFLAGS
    OWN_CXX_RUNTIME=-static-libstdc++
    LDFLAGS="$OWN_CXX_RUNTIME $LDFLAGS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([], [[throw 0;]])],
        [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); OWN_CXX_RUNTIME=])
    LDFLAGS=$shim_saved
    AC_SUBST([OWN_CXX_RUNTIME])
    AC_LANG_POP([C++])
])

# SHIM_WERROR
# Sets WERROR. It is off unless asked for, since a newer compiler's warning must not stop a user.
AC_DEFUN([SHIM_WERROR], [
    AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
    AS_IF([test "$enable_werror" = yes], [WERROR=-Werror], [WERROR=])
    AC_SUBST([WERROR])
])
