/* Spends time in the kernel, then loads a BPF program and spends time in that. */
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

enum {
    STEPS = 2000,
    BEFORE_MS = 600,
    INSIDE_MS = 700
};

int main(void)
{
    FOR_CPU_MS (BEFORE_MS)
        getppid();

    static struct bpf_insn code[STEPS + 2] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1}};
    for (int i = 1; i <= STEPS; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
    code[STEPS + 1].code = BPF_JMP | BPF_EXIT;

    static union bpf_attr load = {
        .prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT, .insn_cnt = STEPS + 2, .prog_name = "latecomer"};
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "MIT";

    static union bpf_attr run;
    run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
    FOR_CPU_MS (INSIDE_MS) {
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
            return 1;
    }

    /* Its name goes with it. */
    sleep(1);
    return 0;
}
