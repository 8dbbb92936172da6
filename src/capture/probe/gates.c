#include "capture/probe/gates.h"

#include <elf.h>
#include <sys/syscall.h>

#include "capture/probe/abi.h"
#include "object/cfi.h"
#include "object/code.h"
#include "object/probe/site.h"
#include "object/symbol_lookup.h"
#include "object/symbols_text.h"

static const struct {
    const char *name;
    enum bpf_gate gate;
} gates[] = {
    {"_dl_debug_state", GATE_LOADED},
    {"fork", GATE_SPAWN},
    {"_Fork", GATE_SPAWN},
    {"vfork", GATE_SPAWN},
    {"clone", GATE_SPAWN},
    {"posix_spawn", GATE_SPAWN},
    {"posix_spawnp", GATE_SPAWN},
    {"execve", GATE_EXECVE},
    {"execveat", GATE_EXECVEAT},
    {"fexecve", GATE_FEXECVE},
    {"syscall", GATE_SYSCALL},
    {"syscall.Exec", GATE_OTHER_EXEC}, /* Go's */
};

/* A stripped static program has no names for those functions, but it has their system calls. */
static const struct bare_call {
    uint8_t code[ABI_SYSCALL_BYTES];
    enum bpf_gate gate;
} bare_calls[] = {
    {ABI_SYSCALL_CODE(SYS_execve), GATE_EXECVE},
    {ABI_SYSCALL_CODE(SYS_clone), GATE_SPAWN},
#ifdef SYS_fork
    {ABI_SYSCALL_CODE(SYS_fork), GATE_SPAWN},
    {ABI_SYSCALL_CODE(SYS_vfork), GATE_SPAWN},
#endif
};

static uint32_t gate_tag(__attribute__((unused)) const void *context, struct bytes name)
{
    for (size_t i = 0; i < ARRAY_SIZE(gates); i++) {
        if (bytes_are(name, gates[i].name))
            return i + 1;
    }
    return 0;
}

/* Dynamic linkers, musl and static programs need no other file; glibc needs its linker. */
static bool may_hold_c_library(const struct object *object)
{
    uint64_t needed;
    struct symbol_place place;
    return !object_dynamic_value(object, DT_NEEDED, &needed) ||
           symbol_lookup_exported(object, "__libc_start_main", &place);
}

static void plan_gate(struct probe_file *file, struct probe_function function, enum bpf_gate gate,
                      struct probe_plan *plan)
{
    if (table_get(&file->entries, function.address))
        return;
    table_set(&file->entries, function.address, true);

    struct probe_needs needs = {.arguments = PROBE_ALL_ARGUMENTS};
    struct probe probe = {.program = PROBE_GATE, .cookie = gate};
    uint64_t address = probe_site_slide(file, function, needs).address;
    AUTO_ERROR struct error *error = probe_site_check_offset(file, function, 0)
                                         ?: probe_site_offset(file->object, address, &probe.offset);
    if (!error)
        vector_push(&plan->probes, probe);
}

/* The same bytes may be data, or the ends of other instructions. */
static void plan_bare_gate(struct probe_file *file, struct cfi *cfi, uint64_t address,
                           enum bpf_gate gate, struct probe_plan *plan)
{
    uint64_t start;
    uint64_t end;
    if (!cfi_function_at(cfi, address, &start, &end))
        return;

    struct probe probe = {.program = PROBE_GATE, .cookie = gate};
    AUTO_ERROR struct error *error =
        probe_site_check_offset(file, (struct probe_function){start, end - start}, address - start)
            ?: probe_site_offset(file->object, address, &probe.offset);
    if (!error)
        vector_push(&plan->probes, probe);
}

static void plan_bare_call(struct probe_file *file, struct cfi *cfi, const struct bare_call *call,
                           struct probe_plan *plan)
{
    vector_for_each (segment, &file->object->segments) {
        if (segment->type != PT_LOAD || !(segment->flags & PF_X))
            continue;
        struct bytes text = object_bytes_at(file->object, segment->address);
        for (size_t at = 0; at < text.size; at += sizeof(call->code)) {
            const uint8_t *found =
                memmem(text.data + at, text.size - at, call->code, sizeof(call->code));
            if (!found)
                break;
            at = found - text.data;
            plan_bare_gate(file, cfi, segment->address + at, call->gate, plan);
        }
    }
}

static void plan_bare_calls(const struct target *target, struct probe_file *file,
                            struct probe_plan *plan)
{
    struct cfi *cfi = cfi_open(file->object);
    for (size_t i = 0; i < ARRAY_SIZE(bare_calls); i++) {
        if (bare_calls[i].gate != GATE_SPAWN || !target->threads_only)
            plan_bare_call(file, cfi, &bare_calls[i], plan);
    }
    cfi_close(cfi);
}

static bool is_wanted(const struct target *target, const struct probe_symbol *symbol)
{
    enum bpf_gate gate = gates[symbol->tag - 1].gate;
    if (gate == GATE_SYSCALL || gate == GATE_OTHER_EXEC)
        return target->broker;
    return gate == GATE_LOADED ||
           (!symbol->is_private && (gate != GATE_SPAWN || !target->threads_only));
}

void gates_plan(const struct target *target, struct object *object, struct probe_plan *plan)
{
    bool is_go = object_section(object, ".go.buildinfo");
    bool wants_go = target->broker && is_go;
    if (!wants_go && !may_hold_c_library(object))
        return;

    /* Gates have no outcomes; the planner beside them reports a damaged file. */
    AUTO_PROBE_SYMBOLS probe_symbol_list symbols = {0};
    error_free(
        (wants_go ? probe_symbols_find_all : probe_symbols_find)(object, gate_tag, NULL, &symbols));

    AUTO_PROBE_FILE struct probe_file file = {.object = object};
    if (!symbols.count && !is_go && code_is_native(object))
        plan_bare_calls(target, &file, plan);
    vector_for_each (symbol, &symbols) {
        if (!is_wanted(target, symbol))
            continue;

        AUTO_VECTOR probe_function_list functions = {0};
        error_free(probe_site_functions(&file, symbol, &functions));
        vector_for_each (function, &functions)
            plan_gate(&file, *function, gates[symbol->tag - 1].gate, plan);
    }
}
