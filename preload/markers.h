/* The settings that hotwick writes into the library's file, and the markers that it probes. */
#pragma once

#include "preload/abi.h"
#include "preload/heap_event.h"

#pragma GCC visibility push(hidden)
extern struct preload_settings settings;

/*
 * Reports a heap event. `weight_bits` is a double's bit pattern: how many blocks of this size the
 * sampled one stands for, or 0 without sampling.
 */
void marker_heap(const void *block, uint64_t size, uint64_t weight_bits,
                 enum preload_heap_event event);
/* Returns once hotwick has seen the question, or has shown that it will not. */
void marker_question(uint32_t ticket);
#pragma GCC visibility pop
