/* The rows of the tables in tables.h, with a member for each column that varies. */
#pragma once

#include <stdint.h>

enum {
    FIREFOX_NONE = -1,
    FIREFOX_NULL = -2,
};

/* A library has the index of its resource. */
struct firefox_resource {
    int64_t name;
    int64_t object; /* in the profile */
};

struct firefox_source {
    int64_t file;
};

struct firefox_symbol {
    int64_t library;
    int64_t address;
    int64_t name;
};

struct firefox_function {
    int64_t name;
    int64_t is_script;
    int64_t resource;
    int64_t source;
    int64_t frame_kind; /* keeps a kernel function apart from a JIT one of its name */
};

struct firefox_frame {
    int64_t address;
    int64_t inline_depth;
    int64_t category;
    int64_t function;
    int64_t symbol;
    int64_t line;
};

struct firefox_stack {
    int64_t frame;
    int64_t prefix;
};
