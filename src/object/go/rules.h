/* Unwind rules for Go code, from a pclntab. One implementation per architecture. */
#pragma once

#include "object/go/function.h"
#include "unwind/rule.h"

/* `rule` holds from the previous callback's `end`, or the function's start, up to `end`. */
typedef void go_rule_visitor(void *context, uint64_t end, union unwind_rule rule);

/* Stops where the function's code does, which is before any padding. */
void go_rules_visit(const struct pclntab *table, const struct go_function *function,
                    go_rule_visitor *emit, void *context);
