/* A file of their own keeps the compiler from seeing that the markers do nothing. */
#include "preload/markers.h"

/* Not all zeros, so that it has bytes in the file. */
__attribute__((section(PRELOAD_SETTINGS_SECTION))) struct preload_settings settings = {
    .interval_bytes = 1};

/* The kernel emulates a probed `nop`, which is far quicker than the single step of most others. */
__attribute__((section(PRELOAD_HEAP_MARKER_SECTION))) void
marker_heap(const void *block, uint64_t size, uint64_t weight_bits, enum preload_heap_event event)
{
    __asm__ volatile("nop" : : "r"(block), "r"(size), "r"(weight_bits), "r"(event) : "memory");
}

__attribute__((section(PRELOAD_QUESTION_MARKER_SECTION))) void marker_question(uint32_t ticket)
{
    __asm__ volatile("nop" : : "r"(ticket) : "memory");
}
