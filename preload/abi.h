/*
 * The interface between hotwick and its preloaded library.
 *
 * Whenever a process may need new uprobes, the library writes a question to the board, which is
 * shared memory, and waits for hotwick's answer. It signals hotwick by running a marker: a `nop`
 * that has a uprobe. A keeper is a process that holds the library's file and the board open, so
 * that new programs can open them through /proc.
 */
#pragma once

#include <stdint.h>

#define PRELOAD_VARIABLE "LD_PRELOAD="
/* Added together with a new LD_PRELOAD, and removed with it by environment_restore(). */
#define PRELOAD_PADDING "HOTWICK_PRELOAD=1"
/* If the library's file is executed with this as its last variable, it execs the program named. */
#define PRELOAD_PROGRAM_VARIABLE "HOTWICK_PROGRAM="

/* hotwick finds these parts of the file by their sections' names. */
#define PRELOAD_SETTINGS_SECTION "hotwick_settings"
#define PRELOAD_HEAP_MARKER_SECTION "hotwick_heap_marker"
#define PRELOAD_QUESTION_MARKER_SECTION "hotwick_question_marker"
/* The wrappers, which forward the program's calls. A call from elsewhere is the library's own. */
#define PRELOAD_WRAPPER_SECTION "hotwick_wrappers"

enum {
    /* The descriptor of the library's file in a keeper. */
    PRELOAD_KEEPER_FD = 3, /* the board's is always the library's plus one */
    PRELOAD_SLOTS = 512,
    PRELOAD_MAX_WRAPPED_FILES = 8,
    PRELOAD_HEARTBEAT_MS = 20,
};

enum preload_counting {
    PRELOAD_COUNTS_SAMPLES,
    PRELOAD_COUNTS_ALL,
    PRELOAD_COUNTS_NOTHING,
};

/* hotwick writes these into each run's copy of the library. */
struct preload_settings {
    uint64_t interval_bytes;
    uint64_t random_seed;
    uint64_t device; /* of the library's file */
    uint64_t inode;
    uint64_t board_inode;
    int32_t keeper_pid;
    uint8_t counting; /* an enum preload_counting; an answer may change it */
    uint8_t follows_children;
};

/* The moments at which a process asks hotwick for the uprobes that it needs, and waits for them. */
enum preload_question {
    PRELOAD_STARTED,
    PRELOAD_FORKED,
    PRELOAD_VFORKED,
    PRELOAD_LOADED, /* a library, whose constructors have yet to run */
    PRELOAD_WILL_EXEC,
    PRELOAD_WILL_SPAWN,
    PRELOAD_WILL_EXEC_ALONE, /* `program_fd` is a program that will not load the library */
    PRELOAD_EXEC_FAILED,     /* after PRELOAD_WILL_EXEC_ALONE */
};

/* Flags that come with a question. */
enum preload_fact {
    PRELOAD_WAS_SPAWNED = 1 << 0,  /* by posix_spawn, so it has run none of its parent's own code */
    PRELOAD_HAS_RUN_ON = 1 << 1,   /* it ran on after a question without an answer */
    PRELOAD_NEEDS_PROBES = 1 << 2, /* some calls of the allocator get past the wrappers */
};

/* A slot's `state` holds the question's ticket number, the answer's flags, and one phase. */
enum preload_state {
    PRELOAD_ASKED,
    PRELOAD_WORKING, /* hotwick has seen it; the asker may futex-wait on `state` */
    PRELOAD_ANSWERED,
    PRELOAD_ABANDONED,
    PRELOAD_PHASE_MASK = 3,

    PRELOAD_MAY_CALL = 1 << 2,      /* no seccomp filter of the program's forbids system calls */
    PRELOAD_MAY_HAND_OVER = 1 << 3, /* the next program is to get the library */
    PRELOAD_HAS_PROBES = 1 << 4,    /* the process has uprobes, so its children must ask too */
    PRELOAD_COUNT_ALL = 1 << 5,     /* a probed allocator may call a wrapped one */
    PRELOAD_COUNT_NOTHING = 1 << 6, /* the wrapped allocators have probes */
    PRELOAD_TICKET_SHIFT = 8,
};

struct preload_slot {
    _Atomic uint32_t state;
    uint32_t question;
    uint32_t facts;
    int32_t program_fd;
    int32_t keeper_pid; /* in the answer: a keeper that runs as the same user */
    /* An address in each file whose allocator the library wraps. */
    uint64_t wrapped[PRELOAD_MAX_WRAPPED_FILES];
};

/* Memory that hotwick shares with all of the target's processes. Any of them can write to it. */
struct preload_board {
    _Atomic uint32_t heartbeat;      /* goes up while hotwick is able to answer */
    _Atomic uint32_t dead_heartbeat; /* a value at which a thread has timed out */
    _Atomic uint32_t tickets;
    _Atomic uint32_t handovers; /* programs that have yet to open the library through a keeper */
    struct preload_slot slots[PRELOAD_SLOTS];
};
