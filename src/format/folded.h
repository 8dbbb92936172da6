/* Folded text, with one line for each stack, for reports and diffs. */
#pragma once

#include "analysis/call_tree.h"
#include "format/sink.h"

/* Appends what follows the stack of the node with this index, with the line's end. */
typedef void folded_values(struct buffer *out, size_t node, const void *context);

/* Writes a line for each node that has a weight of its own. */
void folded_write(struct sink *sink, const struct call_tree *tree, folded_values *values,
                  const void *context);
/* A space and the count, with the fraction that a profile's `decimals` stand for. */
void folded_put_count(struct buffer *out, uint64_t count, unsigned decimals);
