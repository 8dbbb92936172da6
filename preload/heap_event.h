#pragma once

/* The heap marker's last argument. */
enum preload_heap_event {
    PRELOAD_ALLOCATED,
    PRELOAD_FREED,
    PRELOAD_SET_ASIDE, /* by a realloc() that has begun */
    PRELOAD_RESTORED,  /* by one that failed */
};
