/*
 * Hits that the kernel skipped, as far as it tells: from Linux 6.7 on. The counts are the whole
 * machine's. A descriptor of another kind, such as a lease, gives 0.
 */
#pragma once

#include <stdint.h>

/* Those that came while another BPF program ran on their CPU. */
uint64_t kernel_misses_of_program(int program_fd);
/* Those that came while another kprobe's handler ran on their CPU. */
uint64_t kernel_misses_of_link(int link_fd);
