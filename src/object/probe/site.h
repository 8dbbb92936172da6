/*
 * Decides where in a function its probes go, by reading its code and never running it.
 * One thread uses a probe_file at a time. Errors lack the file's path and the symbol's name.
 */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "object/jumps.h"
#include "object/probe/symbols.h"
#include "object/symbols_table.h"

struct probe_file {
    struct object *object;
    struct table entries; /* the addresses of the functions that get probes, as the caller's keys */

    /* Read when first needed. */
    struct cfi *cfi;
    bool has_read_slots;
    struct symbol_table imports;
    struct table slots;   /* a GOT slot's address → its symbol's index in `imports` */
    uint8_t *far_targets; /* a bit for each offset in the file to which a long jump may lead */
};

/* All zeros but `object`, which must outlive it, is a valid start. */
void probe_file_deinit(struct probe_file *file);
#define AUTO_PROBE_FILE CLEANUP(probe_file_deinit)

/* A function's first instruction, and its size or 0. */
struct probe_function {
    uint64_t address;
    uint64_t size;
};

typedef VECTOR(struct probe_function) probe_function_list;
typedef VECTOR(uint64_t) probe_address_list;

/* The file offset of the code at `address`, by the program headers, which is what a probe takes. */
MUST_USE struct error *probe_site_offset(const struct object *object, uint64_t address,
                                         uint64_t *offset);

/*
 * Appends the code that a call of the symbol runs: its own, or for an IFUNC every implementation
 * that the resolver can return. Each has an offset. After an error, nothing was appended.
 */
MUST_USE struct error *probe_site_functions(struct probe_file *file,
                                            const struct probe_symbol *symbol,
                                            probe_function_list *functions);

enum {
    PROBE_ARGUMENT_COUNT = 6, /* those that travel in registers */
    PROBE_ALL_ARGUMENTS = (1 << PROBE_ARGUMENT_COUNT) - 1
};

/* What must be at the site as it was at the entry. Memory outside the stack always is. */
struct probe_needs {
    uint8_t arguments; /* bit n for argument n */
    uint8_t stand_ins; /* bit n if a copy in argument n's register will do as well */
    bool may_move_sp;  /* never with a return probe */
};

struct probe_site {
    uint64_t address;
    uint8_t arguments[PROBE_ARGUMENT_COUNT]; /* as which argument to read each needed one there */
    const char *instruction; /* the emulated one that is there, or NULL if the kernel must step */
    const char *obstacle;    /* without one: what keeps the probe at the entry */
};

/* The first instruction that the kernel emulates, if each call reaches it once; else the entry. */
struct probe_site probe_site_slide(struct probe_file *file, struct probe_function function,
                                   struct probe_needs needs);

/*
 * Appends every return instruction of the function, of its cold parts, and of what it jumps to in
 * this file, short of other `entries`. An error means that it may also return elsewhere.
 */
MUST_USE struct error *probe_site_exits(struct probe_file *file, struct probe_function function,
                                        probe_address_list *exits);

enum probe_condition {
    PROBE_ALWAYS,
    PROBE_IF_ZERO, /* the flag */
    PROBE_UNLESS_ZERO,
};

enum {
    PROBE_NULL_RESULT = 0xff,
#if defined(__aarch64__)
    PROBE_FIRST_ARGUMENT_WORD = 0, /* of struct pt_regs */
#else
    PROBE_FIRST_ARGUMENT_WORD = 14,
#endif
};

/* A jump from which, under its condition, a function runs straight to a return instruction. */
struct probe_early_exit {
    uint64_t address;
    enum probe_condition condition;
    uint8_t result;      /* the word of struct pt_regs that is returned, or PROBE_NULL_RESULT */
    uint8_t frame_words; /* by how much sp rises on the way */
};

typedef VECTOR(struct probe_early_exit) probe_early_exit_list;

/*
 * Where the kernel must single-step the return instruction at `address`, fills an empty list with
 * jumps that it emulates, of which each call passes one on its way there. Else leaves it empty.
 */
void probe_site_early_exits(struct probe_file *file, struct probe_function function,
                            uint64_t address, probe_early_exit_list *exits);

/*
 * Appends places of which each call passes exactly one, once, and says in `reason` which they are.
 * The function must be among `entries`. After an error, nothing was appended.
 */
MUST_USE struct error *probe_site_once(struct probe_file *file, struct probe_function function,
                                       probe_address_list *places, struct buffer *reason);

/* NULL if one of the function's instructions starts `offset` bytes into it, and can be probed. */
MUST_USE struct error *probe_site_check_offset(struct probe_file *file,
                                               struct probe_function function, uint64_t offset);

/* Whether the call frame information has a function that starts here. */
bool probe_site_is_start(struct probe_file *file, uint64_t address);
bool probe_site_is_nop(const struct object *object, uint64_t address);

/* Where a call or a jump leads. */
struct probe_callee {
    uint64_t address;  /* or 0, if this file does not define it */
    struct bytes name; /* if it goes through the GOT; else empty */
};

/* A direct jump into another file, or to an IFUNC's implementation, from which a function returns.
 */
struct probe_tail_call {
    uint64_t address;
    struct bytes name; /* of the callee; empty for an IFUNC of this file */
};

typedef VECTOR(struct probe_tail_call) probe_tail_call_list;

/* Appends those of the function, and of the code that probe_site_exits() covers. */
void probe_site_tail_calls(struct probe_file *file, struct probe_function function,
                           probe_tail_call_list *calls);

struct probe_forwarding {
    /* Whether this is a function that does the work. */
    bool (*accepts)(void *context, struct probe_callee callee);
    void *context;
    bool ignores_null; /* a path that only a null first argument takes does not count */
};

/* Whether the function cannot return without calling, or jumping to, one that is accepted. */
bool probe_site_forwards(struct probe_file *file, struct probe_function function,
                         const struct probe_forwarding *forwarding);

/* Fails unless the file holds code that probes can go into. */
MUST_USE struct error *probe_check_architecture(const struct object *object);
