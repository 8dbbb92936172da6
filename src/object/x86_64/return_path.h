#pragma once

#include "object/object.h"
#include "unwind/rule.h"

/*
 * Follows the code from `address` to a return, tracking what it does to rsp and rbp. That tells
 * where the return address is now. False if no path within a bounded search shows it.
 */
bool return_path_find(const struct object *object, uint64_t address, bool after_call,
                      union unwind_rule *rule);

/*
 * Checks a rule against the prologue: whether the code from the start of `function` to `address`
 * builds the frame that `rule`, of the kind UNWIND_SP or UNWIND_FP, describes.
 */
bool return_path_fits_entry(const struct object *object, uint64_t function, uint64_t address,
                            union unwind_rule rule);
