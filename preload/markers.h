/* The places in the library's file that hotwick writes to or probes. */
#pragma once

#include "preload/abi.h"
#include "preload/heap_event.h"

#pragma GCC visibility push(hidden)
extern struct preload_settings settings;

/* A sampled block stands for `weight_bits`, a double's bits, of its size. 0 is for no sampling. */
void marker_heap(const void *block, uint64_t size, uint64_t weight_bits,
                 enum preload_heap_event event);
/* Returns once hotwick has seen the question, or has shown that it will not. */
void marker_question(uint32_t ticket);
#pragma GCC visibility pop
