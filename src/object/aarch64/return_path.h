#pragma once

#include "object/object.h"
#include "unwind/rule.h"

enum return_path {
    RETURN_PATH_FOUND,
    RETURN_PATH_HAS_FRAME, /* no rule, but a call shows that the function has saved lr already */
    RETURN_PATH_UNKNOWN,
};

/*
 * Follows the code from `address` to a return, tracking what it does to the registers. That tells
 * where the return address is now. The search is bounded.
 */
enum return_path return_path_find(const struct object *object, uint64_t address, bool after_call,
                                  union unwind_rule *rule);
