/* The output formats. A new one is a file with one function, and a row in export.c. */
#pragma once

#include "analysis/selection.h"
#include "format/sink.h"

/* What the formats that are made for reading may leave out or dress up. */
struct export_options {
    size_t max_rows;    /* top; 0 for all */
    size_t max_sites;   /* top, in each list of a heap's overview; 0 for all */
    double min_percent; /* tree */
    unsigned width;     /* of the terminal; 0 never cuts a line */
    bool color;
};

typedef void export_function(struct sink *sink, const struct selection *selection,
                             const struct export_options *options);

struct export_format {
    const char *name;   /* NULL ends the table */
    const char *suffix; /* of the file names that imply it, or NULL */
    const char *summary;
    export_function *write;
    bool is_bare; /* it has no room for remarks on its figures */
    bool is_binary;
    const char *other_suffix; /* or NULL */
    bool has_frame_switch;    /* it wants the selection's `full_stacks` */
};

/* The first is the default. */
extern const struct export_format export_formats[];

/* An error carries no file name. */
MUST_USE struct error *export_selection(const struct export_format *format,
                                        const struct selection *selection,
                                        const struct export_options *options, int fd);

export_function export_top;
export_function export_heap_overview; /* top hands over to it */
export_function export_tree;
export_function export_folded;
export_function export_svg;
export_function export_html;
export_function export_pprof;
export_function export_otlp;
export_function export_speedscope;
export_function export_firefox;
export_function export_json;
