/* Compares what a user typed with a file's names. */
#pragma once

enum name_match {
    NAME_DIFFERS,
    NAME_FITS_GLOB,
    /* The pattern lacks ABI tags, qualifiers, or a template's return type and parameters. */
    NAME_IS_SHORTENED,
    /* Equal but for spaces. `*` and `[` count as themselves, as in many C++ and Go names. */
    NAME_EQUALS,
};

/* A copy in which `(const T &` has become `(T const&`, as demangled names have it. */
char *name_respell(const char *pattern);

enum name_match name_match(const char *pattern, const char *name);
