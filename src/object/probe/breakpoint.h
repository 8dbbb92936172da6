/* The instruction that the kernel writes over the place of a uprobe. */
#pragma once

#include <stdint.h>

#if defined(__aarch64__)
static const uint8_t BREAKPOINT[] = {0xa0, 0x00, 0x20, 0xd4}; /* brk #5 */
#else
static const uint8_t BREAKPOINT[] = {0xcc};
#endif
