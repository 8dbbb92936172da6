#pragma once

#include "object/object.h"
#include "unwind/rule.h"

/*
 * The rule at `address` in a function that never returns, from the prologue that saved lr. False
 * unless straight-line code leads from there to `address`. Without `has_frame`, that code may hold
 * no call, since one could be the last instruction of the function before.
 */
bool prologue_find(const struct object *object, uint64_t address, bool has_frame,
                   union unwind_rule *rule);
