/* Lays out what the browser holds, as a whole screen or as a plain table. */
#pragma once

#include "cli/top/browser.h"

/* The strings may hold any bytes. */
struct page {
    const char *target;
    const char *message; /* hotwick's latest, or "" */
    const char *output;  /* the command's latest line, or "" */
    size_t width;        /* 0 never cuts a line */
    size_t height;       /* of the screen; or the most rows of a table, with 0 for all */
    bool color;
};

/* Appends the codes that draw every line of the screen. */
void page_screen(struct buffer *out, const struct page *page, struct browser *browser);
void page_table(struct buffer *out, const struct page *page, const struct browser *browser);
