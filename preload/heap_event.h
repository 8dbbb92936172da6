/* What the library reports about a heap block. */
#pragma once

/* The heap marker's last argument. */
enum preload_heap_event {
    PRELOAD_ALLOCATED,
    PRELOAD_FREED,
    PRELOAD_SET_ASIDE, /* realloc() has begun, and may free the block */
    PRELOAD_RESTORED,  /* that realloc() failed, so the block is live again */
};
