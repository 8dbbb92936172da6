/* What `top` and `tree` share: a head, then rows of two shares, an amount and a name. */
#pragma once

#include "analysis/labels.h"
#include "format/format.h"

struct listing {
    struct sink *sink;
    const struct selection *selection;
    const struct format_options *options;
    int amount_width;
};

/* Writes what was recorded, and how well. */
void listing_head(struct listing *listing, struct sink *sink, const struct selection *selection,
                  const struct format_options *options);
/* The same for a table of the selection's metric. False if the selection is empty, which it then
 * explains. */
bool listing_begin(struct listing *listing, struct sink *sink, const struct selection *selection,
                   const struct format_options *options);
/* Explains truncated stacks and missing names, where they are many. */
void listing_end(struct listing *listing);
void listing_headings(struct listing *listing, const char *first, const char *second,
                      const char *rest);
/* The amount that is shown is `first`. `prefix` stands between the figures and the name. */
void listing_row(struct listing *listing, uint64_t first, uint64_t second, const char *prefix,
                 const struct label *label);

/* The escape code that a name of this kind starts with, or NULL. */
const char *listing_color(const struct label *label);

/* These write a whole line, cut to the terminal's width. */
void listing_line(struct listing *listing, const char *prefix, const struct label *label);
void listing_bold_line(struct listing *listing, const char *text);
