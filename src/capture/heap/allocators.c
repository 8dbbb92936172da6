#include "capture/heap/allocators.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/bytes.h"
#include "capture/heap/allocator_names.h"
#include "object/probe/site.h"
#include "object/symbol_lookup.h"

enum {
    READABLE_ARGUMENTS = 0xf /* the BPF program keeps the first four */
};

struct planning {
    struct probe_file file; /* `entries` points to the symbol that owns each function's probes */
    struct probe_plan *plan;
    bool is_well_known; /* so its C functions always come back to their caller */
    bool avoids_return_probes;
    struct table taken; /* the offsets that have a PROBE_HEAP */
};

static union allocator_call call_of(const struct probe_symbol *symbol)
{
    return allocator_function(symbol->tag)->call;
}

static uint32_t wanted_tag(const void *context, struct bytes name)
{
    const struct allocator_options *options = context;
    uint32_t tag = allocator_tag(name);
    if (tag && !options->with_mappings &&
        allocator_is_mapping(allocator_function(tag)->call.action))
        return 0;
    return tag;
}

static struct error *add_probe(struct planning *planning, uint64_t address,
                               union allocator_call call)
{
    uint64_t offset;
    TRY(probe_site_offset(planning->file.object, address, &offset));
    if (table_get(&planning->taken, offset))
        return NULL;

    table_set(&planning->taken, offset, true);
    struct probe probe = {.program = PROBE_HEAP,
                          .offset = offset,
                          .cookie = call.cookie,
                          .outcome = planning->plan->outcomes.count + 1};
    vector_push(&planning->plan->probes, probe);
    if (allocator_needs_return(call.action) && !call.has_exit_probes) {
        probe.program = PROBE_HEAP_RETURN;
        vector_push(&planning->plan->probes, probe);
    }
    return NULL;
}

struct wrapping {
    const struct probe_file *file;
    bool frees;
    struct bytes wrapped; /* the name of the first function that it hands over to */
};

static bool does_the_work(void *context, struct probe_callee callee)
{
    struct wrapping *wrapping = context;
    const struct probe_symbol *owner = table_get_pointer(&wrapping->file->entries, callee.address);
    uint32_t tag = owner ? owner->tag : 0;
    if (!callee.address)
        tag = allocator_tag(callee.name);
    if (!tag)
        return false;

    uint8_t action = allocator_function(tag)->call.action;
    if (wrapping->frees ? action != ALLOCATOR_FREE : !allocator_gives_block(action))
        return false;
    if (!wrapping->wrapped.size)
        wrapping->wrapped =
            owner ? (struct bytes){(const uint8_t *)owner->name, strlen(owner->name)} : callee.name;
    return true;
}

/* The name of the function whose probes see all of this one's calls; else empty. */
static struct bytes find_wrapped(struct planning *planning, struct probe_function function,
                                 union allocator_call call)
{
    /* The others keep their probes, since they may ask for more than they were asked for. */
    bool frees = call.action == ALLOCATOR_FREE;
    if (!frees && call.action != ALLOCATOR_NEW)
        return (struct bytes){0};

    struct wrapping wrapping = {.file = &planning->file, .frees = frees};
    struct probe_forwarding forwarding = {does_the_work, &wrapping, .ignores_null = frees};
    return probe_site_forwards(&planning->file, function, &forwarding) ? wrapping.wrapped
                                                                       : (struct bytes){0};
}

static struct probe_needs needs_of(union allocator_call call)
{
    if (allocator_is_mapping(call.action))
        return (struct probe_needs){.arguments = PROBE_ALL_ARGUMENTS};

    struct probe_needs needs = {.stand_ins = READABLE_ARGUMENTS,
                                .may_move_sp = call.action == ALLOCATOR_FREE};
    const uint8_t arguments[] = {call.pointer, call.size, call.count};
    for (size_t i = 0; i < ARRAY_SIZE(arguments); i++) {
        if (arguments[i] != ALLOCATOR_NO_ARGUMENT)
            needs.arguments |= 1U << arguments[i];
    }
    return needs;
}

static union allocator_call call_at(const struct probe_site *site, union allocator_call call)
{
    uint8_t *arguments[] = {&call.pointer, &call.size, &call.count};
    for (size_t i = 0; i < ARRAY_SIZE(arguments); i++) {
        if (*arguments[i] != ALLOCATOR_NO_ARGUMENT)
            *arguments[i] = site->arguments[*arguments[i]];
    }
    return call;
}

/* A probe on a jump costs a fifteenth of one that the kernel must single-step. */
static struct error *probe_exit(struct planning *planning, struct probe_function function,
                                uint64_t entry_site, uint64_t address)
{
    static const uint8_t conditions[] = {[PROBE_ALWAYS] = ALLOCATOR_ALWAYS,
                                         [PROBE_IF_ZERO] = ALLOCATOR_IF_ZERO,
                                         [PROBE_UNLESS_ZERO] = ALLOCATOR_UNLESS_ZERO};
    AUTO_VECTOR probe_early_exit_list jumps = {0};
    probe_site_early_exits(&planning->file, function, address, &jumps);
    vector_for_each (jump, &jumps) {
        uint64_t offset;
        TRY(probe_site_offset(planning->file.object, jump->address, &offset));
        if (jump->address == entry_site || table_get(&planning->taken, offset))
            jumps.count = 0;
    }

    vector_for_each (jump, &jumps) {
        union allocator_call call = {.cookie = 0};
        call.exit.action = ALLOCATOR_EARLY_EXIT;
        call.exit.result = jump->result;
        call.exit.condition = conditions[jump->condition];
        call.exit.frame_words = jump->frame_words;
        TRY(add_probe(planning, jump->address, call));
    }
    return jumps.count
               ? NULL
               : add_probe(planning, address, (union allocator_call){.cookie = ALLOCATOR_NEW_EXIT});
}

/*
 * calloc may end by jumping to memset, which returns its first argument. In the C library itself
 * that is an IFUNC, and the jump has no name.
 */
static struct error *probe_clearing_exits(struct planning *planning, struct probe_function function,
                                          union allocator_call call)
{
    union allocator_call exit = {.cookie = ALLOCATOR_EARLY_EXIT};
    exit.exit.result = PROBE_FIRST_ARGUMENT_WORD;
    AUTO_VECTOR probe_tail_call_list jumps = {0};
    probe_site_tail_calls(&planning->file, function, &jumps);
    vector_for_each (jump, &jumps) {
        if (jump->name.size ? bytes_are(jump->name, "memset") : call.count != ALLOCATOR_NO_ARGUMENT)
            TRY(add_probe(planning, jump->address, exit));
    }
    return NULL;
}

static struct error *probe_function(struct planning *planning, struct probe_function function,
                                    union allocator_call call, struct buffer *reason)
{
    struct probe_site site = probe_site_slide(&planning->file, function, needs_of(call));
    if (!site.instruction)
        TRY(probe_site_check_offset(&planning->file, function, 0));

    AUTO_VECTOR probe_address_list exits = {0};
    if (call.action == ALLOCATOR_NEW ||
        (allocator_needs_return(call.action) && planning->avoids_return_probes)) {
        TRY(error_wrap(probe_site_exits(&planning->file, function, &exits),
                       "cannot find where it returns"));
        call.has_exit_probes = true;
    } else if (allocator_needs_return(call.action) && !planning->is_well_known) {
        /* A program's own malloc may throw or switch fibers, which a return probe would not
         * survive. */
        AUTO_ERROR struct error *unsure = probe_site_exits(&planning->file, function, &exits);
        call.has_exit_probes = !unsure;
        exits.count = unsure ? 0 : exits.count;
    }

    vector_for_each (address, &exits)
        TRY(probe_exit(planning, function, site.address, *address));
    if (call.has_exit_probes)
        TRY(probe_clearing_exits(planning, function, call));
    TRY(add_probe(planning, site.address, call_at(&site, call)));

    if (!site.instruction)
        buffer_format(reason, "at the entry, single-stepped: %s", site.obstacle);
    else if (site.address == function.address)
        buffer_format(reason, "at the entry, on %s", site.instruction);
    else
        buffer_format(reason, "slid to +0x%" PRIx64 ", on %s", site.address - function.address,
                      site.instruction);
    if (call.has_exit_probes)
        buffer_format(reason, ", and at %zu exit%s", exits.count, exits.count == 1 ? "" : "s");
    return NULL;
}

static enum probe_status plan_function(struct planning *planning, const struct probe_symbol *symbol,
                                       struct probe_function function, struct buffer *reason)
{
    const struct probe_symbol *owner = table_get_pointer(&planning->file.entries, function.address);
    if (owner != symbol) {
        buffer_format(reason, "same address as %s", owner->name);
        return PROBE_ALIAS;
    }

    struct bytes wrapped = find_wrapped(planning, function, call_of(symbol));
    if (wrapped.size) {
        buffer_format(reason, "forwards to %.*s", (int)wrapped.size, wrapped.data);
        return PROBE_ALIAS;
    }

    AUTO_ERROR struct error *error = probe_function(planning, function, call_of(symbol), reason);
    if (error)
        buffer_text(reason, error->message);
    return error ? PROBE_FAILED : PROBE_ATTACHED;
}

static void plan_symbol(struct planning *planning, const struct probe_symbol *symbol)
{
    AUTO_VECTOR probe_function_list functions = {0};
    AUTO_ERROR struct error *error = probe_site_functions(&planning->file, symbol, &functions);
    if (error) {
        probe_plan_add_outcome(planning->plan, symbol->name, PROBE_FAILED, error->message);
        return;
    }

    AUTO_BUFFER struct buffer reason = {0};
    enum probe_status status = PROBE_ALIAS;
    vector_for_each (function, &functions) {
        if (symbol->is_ifunc)
            buffer_format(&reason, "%sIFUNC target 0x%" PRIx64 ": ", reason.size ? "; " : "",
                          function->address);
        enum probe_status part = plan_function(planning, symbol, *function, &reason);
        if (status != PROBE_FAILED && part != PROBE_ALIAS)
            status = part;
    }
    probe_plan_add_outcome(planning->plan, symbol->name, status, buffer_string(&reason));
}

/* Of the names at one address, the commonest owns the probes, unless another's function throws. */
static void claim_functions(struct probe_file *file, struct probe_symbol *symbol)
{
    AUTO_VECTOR probe_function_list functions = {0};
    error_free(probe_site_functions(file, symbol, &functions)); /* plan_symbol() reports it */
    vector_for_each (function, &functions) {
        const struct probe_symbol *owner = table_get_pointer(&file->entries, function->address);
        if (!owner ||
            (call_of(symbol).action == ALLOCATOR_NEW && call_of(owner).action != ALLOCATOR_NEW))
            table_set_pointer(&file->entries, function->address, symbol);
    }
}

/* glibc, jemalloc, tcmalloc and mimalloc have names of their own, and musl is a whole C library. */
static bool is_well_known(const struct object *object, const probe_symbol_list *symbols)
{
    static const char *const marks[] = {"__libc_", "tc_", "mi_", "je_", "_rjem_", "mallocx"};
    vector_for_each (symbol, symbols) {
        for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
            if (!strncmp(symbol->name, marks[i], strlen(marks[i])))
                return true;
        }
    }
    struct symbol_place unused;
    return symbols->count && symbol_lookup_exported(object, "__libc_start_main", &unused);
}

/* Its malloc records the return address, which a return probe would have replaced. */
static bool has_sanitizer(const struct object *object)
{
    static const char name[] = "__sanitizer_get_allocated_size";
    struct symbol_place unused;
    return symbol_lookup_exported(object, name, &unused) ||
           symbol_lookup_static(object, name, &unused);
}

void allocators_plan(const void *options, struct object *object, struct probe_plan *plan)
{
    AUTO_PROBE_SYMBOLS probe_symbol_list symbols = {0};
    AUTO_ERROR struct error *damage = probe_symbols_find(object, wanted_tag, options, &symbols);
    allocator_symbols_sift(&symbols);
    /* A damaged table may hide the rest of an allocator; most files have none to hide. */
    if (damage && symbols.count)
        probe_plan_add_outcome(plan, "(symbol table)", PROBE_FAILED, damage->message);

    struct planning planning = {
        .file = {.object = object},
        .plan = plan,
        .is_well_known = is_well_known(object, &symbols),
        .avoids_return_probes =
            plan->avoids_return_probes || (symbols.count && has_sanitizer(object)),
    };
    plan->may_call_wrapped = !planning.is_well_known;
    vector_for_each (symbol, &symbols)
        claim_functions(&planning.file, symbol);
    vector_for_each (symbol, &symbols)
        plan_symbol(&planning, symbol);

    probe_file_deinit(&planning.file);
    table_deinit(&planning.taken);
}

bool allocators_found(const struct probe_plan *plan)
{
    vector_for_each (probe, &plan->probes) {
        union allocator_call call = {.cookie = probe->cookie};
        if (probe->program == PROBE_HEAP && allocator_gives_block(call.action))
            return true;
    }
    return false;
}
