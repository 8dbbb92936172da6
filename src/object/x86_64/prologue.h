#pragma once

#include "object/object.h"
#include "unwind/rule.h"

/*
 * The rule at the return address `address` in a short function that never returns, from the pushes
 * of its prologue. False unless straight-line code with an aligned stack leads from there to
 * `address`.
 */
bool prologue_find(const struct object *object, uint64_t address, union unwind_rule *rule);
