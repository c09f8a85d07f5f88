AC_PREREQ([2.69])
AC_INIT([saewd], [0.4.0])
AC_CONFIG_SRCDIR([lib/saew.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
AC_CANONICAL_HOST
AC_SEARCH_LIBS([exp], [m])
AC_CHECK_FUNC([closefrom], [], [AC_MSG_ERROR([closefrom is missing: saewd needs glibc 2.34])])

PKG_CHECK_MODULES([UV], [libuv])
PKG_CHECK_MODULES([ZMQ], [libzmq >= 4.3])
PKG_CHECK_MODULES([MSGPACK], [msgpack-c], [], [PKG_CHECK_MODULES([MSGPACK], [msgpack])])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8.0])
PKG_CHECK_MODULES([SQLITE], [sqlite3])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.74])
AC_CHECK_LIB([csv], [csv_init], [AC_SUBST([CSV_LIBS], [-lcsv])], [AC_MSG_ERROR([libcsv is missing])])
AC_CHECK_LIB([unistring], [u8_casefold], [AC_SUBST([UNISTRING_LIBS], [-lunistring])],
  [AC_MSG_ERROR([libunistring is missing])])
AC_LANG_PUSH([C++])
AC_CHECK_HEADER([fast_float/fast_float.h], [], [AC_MSG_ERROR([fast_float or a C++ compiler is missing])])
AC_CHECK_HEADER([rapidjson/reader.h], [], [AC_MSG_ERROR([RapidJSON is missing])])
AC_LANG_POP([C++])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

# Debian's libblas.so.3 is whichever BLAS ranks first, as a rule the threaded OpenBLAS. That one
# starts a thread per core and reserves 128 MB for each in every process that links it. So BLIS
# without threads, under the reference LAPACK, is linked by path where it is installed.
# LAPACK_CFLAGS and LAPACK_LIBS choose any other, which must be safe to call from several threads.
# The code needs only LAPACKE's header lapack.h: liblapacke would load the first-ranked LAPACK.
system_libdir=/usr/lib/$($CC -print-multiarch 2>/dev/null)
AS_IF([test -z "$LAPACK_LIBS" && test -e "$system_libdir/blis-serial/libblas.so" &&
       test -e "$system_libdir/lapack/liblapack.so"],
  [for dir in "$system_libdir/lapack" "$system_libdir/blis-serial"; do
     LAPACK_LIBS="$LAPACK_LIBS -L$dir"
     LAPACK_RPATH="$LAPACK_RPATH -Wl,-rpath,$dir"
   done
   LAPACK_LIBS="$LAPACK_LIBS -llapack -lblas"],
  [PKG_CHECK_MODULES([LAPACK], [lapack blas])])
AC_SUBST([LAPACK_RPATH])

# The code calls CBLAS, which some systems keep in a library apart from the Fortran BLAS.
AC_DEFUN([SAEW_IF_NO_CBLAS],
  [AC_MSG_CHECKING([for CBLAS in $LAPACK_LIBS])
   saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
   CPPFLAGS="$CPPFLAGS $LAPACK_CFLAGS" LIBS="$LAPACK_LIBS $LIBS"
   AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <cblas.h>]], [[return cblas_ddot(0, 0, 1, 0, 1) > 0;]])],
     [have_cblas=yes], [have_cblas=no])
   CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
   AC_MSG_RESULT([$have_cblas])
   AS_IF([test "$have_cblas" = no], [$1])])
SAEW_IF_NO_CBLAS(
  [LAPACK_CFLAGS="$LAPACK_CFLAGS $($PKG_CONFIG --silence-errors --cflags cblas)"
   LAPACK_LIBS="$LAPACK_LIBS $($PKG_CONFIG --silence-errors --libs cblas || echo -lcblas)"
   SAEW_IF_NO_CBLAS([AC_MSG_ERROR([CBLAS is missing: name it in LAPACK_LIBS and LAPACK_CFLAGS])])])

AC_ARG_WITH([systemd],
  [AS_HELP_STRING([--without-systemd], [do not report readiness to systemd or feed its watchdog])])
AS_IF([test "$with_systemd" != no],
  [PKG_CHECK_MODULES([SYSTEMD], [libsystemd],
    [AC_DEFINE([HAVE_SYSTEMD], [1], [libsystemd is available])],
    [AS_IF([test "$with_systemd" = yes], [AC_MSG_ERROR([libsystemd is missing])])])])

AM_CONDITIONAL([HAVE_SYSTEMD], [test -n "$SYSTEMD_LIBS"])
AC_ARG_WITH([systemdsystemunitdir],
  [AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
    [where the unit goes @<:@PREFIX/lib/systemd/system@:>@])],
  [], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])
AC_ARG_ENABLE([sanitize], [AS_HELP_STRING([--enable-sanitize], [build with ASan and UBSan])])
AM_CONDITIONAL([SANITIZE], [test "$enable_sanitize" = yes])
AC_ARG_ENABLE([fuzz], [AS_HELP_STRING([--enable-fuzz], [build the libFuzzer targets (needs CC=clang CXX=clang++)])])
AM_CONDITIONAL([FUZZ], [test "$enable_fuzz" = yes])

# The distribution's interpreter comes first: it is the one that sees the distribution's packages.
AC_ARG_VAR([PYTHON], [the Python that runs the end-to-end tests and the benchmarks])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_CONFIG_FILES([Makefile lib/saew.pc clients/saew-client.pc clients/saew-records.pc])
AC_OUTPUT
