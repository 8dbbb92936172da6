/*
 * Repairs the file names in the line tables of Node 18 and 20's jitdump. V8 frees such a name
 * before it writes it, so the length is right but the first 16 bytes are malloc's. The names of the
 * code itself, "JS:*hot /app/main.js:1:13", have the same scripts intact. All zeros is empty.
 */
#pragma once

#include "base/intern.h"

struct v8_scripts {
    struct intern names;
    struct table by_remains; /* a hash of a name's length and intact part → id + 1, or several */
    size_t bytes;
};

void v8_scripts_deinit(struct v8_scripts *scripts);
/* Remembers the script path at the end of `code_name`. */
void v8_scripts_learn(struct v8_scripts *scripts, const char *code_name);
/* The true path for the damaged file name `written` in that code's lines. Empty if it is unsure. */
struct bytes v8_scripts_repair(const struct v8_scripts *scripts, const char *code_name,
                               struct bytes written);
