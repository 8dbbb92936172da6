/*
 * A file's CFI compiled to compact rules, a page at a time as samples need them. All places are
 * file offsets. One thread uses it at a time.
 */
#pragma once

#include "object/code.h"
#include "unwind/page.h"
#include "unwind/row.h"

/* True for this build's architecture, and for i386, where only unwind_table_row() may be called. */
bool unwind_table_supports(const struct object *object);

struct unwind_table *unwind_table_new(struct object *object);
void unwind_table_free(struct unwind_table *table);

/*
 * Ends stacks at the functions whose symbols start with `prefix`, whatever their CFI says. Call it
 * at most once, before the first page is built. The string must outlive the table.
 */
void unwind_table_name_roots(struct unwind_table *table, const char *prefix);

/* The rules for the file's bytes from `index << UNWIND_PAGE_BITS` on. The table owns the page. */
const struct unwind_page *unwind_table_page(struct unwind_table *table, uint64_t index);

/*
 * The page's rule; where that is UNWIND_NO_RULE, one read from the machine code, or at worst
 * UNWIND_FRAME_POINTER. `offset` is a lookup address, so a return address has had 1 taken off.
 */
union unwind_rule unwind_table_rule(struct unwind_table *table, uint64_t offset, bool after_call,
                                    bool *inferred);

/* The rule that the machine code gives, whatever the page says. */
union unwind_rule unwind_table_infer(struct unwind_table *table, uint64_t offset, bool after_call);

/* Whether the machine code agrees with unwind_table_rule() on where the return address is. */
enum code_verdict unwind_table_judge(struct unwind_table *table, uint64_t offset, bool after_call);

bool unwind_table_row(struct unwind_table *table, uint64_t offset, struct unwind_row *row);
