/* The syntax of one line of folded text. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "profile/profile.h"

struct folded_line {
    bool is_blank; /* or a comment */
    struct bytes stack;
    long double count;   /* holds every 64-bit integer */
    bool has_two_counts; /* a differential line, or a last name that ends in a number */
};

/* `text` has no line end. An error's message is worded to follow "line N". */
MUST_USE struct error *folded_line_parse(struct bytes text, struct folded_line *line);
/* An error that names the format if `text` looks like the first line of another one, or NULL. */
MUST_USE struct error *folded_line_recognize(struct bytes text);
/* Adds the frame that reports would spell as `text`. */
uint32_t folded_line_frame(struct profile *profile, const char *text);
