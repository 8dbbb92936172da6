/* The code that the kernel maps into every process, which no file holds. */
#pragma once

#include "object/object.h"
#include "process/procfs.h"

#define VDSO_PATH "[vdso]"

/* There is one vDSO for all 64-bit processes, and one for all 32-bit ones. */
static inline bool vdso_is_32_bit(const struct mapping_record *record)
{
    return record->end <= UINT32_MAX;
}

/* `tid` is a thread of the process that has the mapping. */
MUST_USE struct error *vdso_open(const struct mapping_record *record, pid_t tid,
                                 struct object **object);
