/* Turns untrusted bytes and numbers into text for people. A function with `out` appends to it. */
#pragma once

#include "base/buffer.h"

/*
 * Valid UTF-8 on one line that no terminal acts on: control characters, direction overrides and
 * bytes that are not UTF-8 become \xNN.
 */
void text_printable(struct buffer *out, const char *text);
/* Escapes only the bytes that are not UTF-8, for formats that have their own escapes. */
void text_utf8(struct buffer *out, const char *text);
/* Printable, and safe in XML's and HTML's content and quoted attributes. */
void text_markup(struct buffer *out, const char *text);
/* One word for a POSIX shell, quoted only if it has to be. */
void text_shell_word(struct buffer *out, const char *text);

/* The largest length up to `limit` that splits no character. `text` is longer than `limit`. */
size_t text_boundary(const char *text, size_t limit);
/* The terminal cells that printable text takes. */
size_t text_width(const char *text);
/* Printable `text` in at most `width` cells, ending in "…" if cut. Returns the cells used. */
size_t text_fit(struct buffer *out, const char *text, size_t width);

bool text_has_prefix(const char *text, const char *prefix);
/* Whether `text` starts with the pattern `shape`, in which a 0 matches any `is_digit` character. */
bool text_has_shape(const char *text, const char *shape, int (*is_digit)(int));
/* Ignores letter case, unlike text_has_prefix(). */
bool text_has_suffix(const char *text, const char *suffix);
/* The edit distance, ignoring letter case. Swapping two neighbours counts as one edit. */
size_t text_distance(const char *a, const char *b);

/* Short text by value, for use as an argument: printf("%s", text_count(n).text). */
struct short_text {
    char text[32];
};

struct short_text text_count(uint64_t count); /* 1,234,567 */
struct short_text text_duration(uint64_t ns); /* 1.25 s */
struct short_text text_size(uint64_t bytes);  /* 3.4 MB */
/* 2026-03-14 03:15:02 +0100, in local time; "" for 0, which stands for an unknown time. */
struct short_text text_date(uint64_t unix_ns);
/* 99.5%; never 100.0% for less than all, nor 0.0% for more than nothing. */
struct short_text text_share(uint64_t part, uint64_t whole);
