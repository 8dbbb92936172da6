/*
 * Converts registers from perf's order or from struct pt_regs to DWARF's. Each architecture has its
 * own file.
 */
#pragma once

#include "base/cursor.h"
#include "capture/stack/sample.h"

/* For perf_event_attr.sample_regs_user. */
extern const uint64_t registers_perf_mask;

/* These set `registers`, and `is_32_bit` if they can tell: arm64's perf only gives the ABI. */
void registers_from_perf(struct raw_sample *sample, struct cursor *values);
void registers_from_pt_regs(struct raw_sample *sample, const uint64_t *values);

/* Whether the thread entered the kernel through a system call, not a fault or an interrupt. */
bool registers_in_system_call(const struct unwind_registers *registers);

/* Fills a struct pt_regs that is all zeros with what /proc tells of a sleeping thread. */
void registers_to_pt_regs(uint64_t *values, uint64_t pc, uint64_t sp);

/* As in struct unwind_registers, for a thread that keeps the system's default. */
uint16_t registers_vector_granules(void);

/* Renumbers a 32-bit thread's registers for its CFI. False if its stacks cannot be unwound. */
bool registers_narrow(struct unwind_registers *registers);
