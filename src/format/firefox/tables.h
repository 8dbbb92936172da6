/* The tables that the threads of a Firefox profile share. Entries are added on first use. */
#pragma once

#include "analysis/labels.h"
#include "analysis/selection.h"
#include "format/sink.h"

struct firefox_tables {
    const struct profile *profile;
    struct labels spelling;
    struct intern strings;
    /* Each entry of these is a row of int64_t cells. */
    struct intern resources;
    struct intern sources;
    struct intern symbols;
    struct intern functions;
    struct intern frames;
    struct intern stacks;

    struct table frame_spans; /* a frame of the profile → where its rows are in `frame_rows` */
    VECTOR(uint32_t) frame_rows;
    uint32_t *stack_rows[2]; /* for each stack, complete and truncated, its row + 1 */
    VECTOR(uint32_t) path;
    bool has_runtime_frames;
};

void firefox_tables_init(struct firefox_tables *tables, const struct selection *selection);
void firefox_tables_deinit(struct firefox_tables *tables);

/* These return an index into the table. */
uint32_t firefox_tables_string(struct firefox_tables *tables, const char *text);
uint32_t firefox_tables_stack(struct firefox_tables *tables, const struct profile_sample *sample);

/* Writes the members "libs" and "shared". */
void firefox_tables_write(const struct firefox_tables *tables, struct sink *sink);
