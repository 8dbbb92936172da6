#include "preload/redirect.h"

#include "preload/allocators.h"
#include "preload/loaded.h"
#include "preload/process.h"

struct redirection {
    uintptr_t wrappers[WRAPPED_ALLOCATOR_COUNT]; /* all 0 until this library has been passed */
    bool is_past_self;
};

/* The wrapper that will call `function`, or 0 if there is none. */
static uintptr_t wrapper_for(const struct redirection *redirection, const struct loaded *file,
                             enum wrapped which, void *function)
{
    if (function == next_definitions[which].function)
        return redirection->wrappers[which];
    if (which >= WRAPPED_C_ALLOCATOR_COUNT || allocators_in_libc[which].function ||
        !loaded_symbol(file, "__libc_start_main"))
        return 0;

    struct definition *definition = &allocators_in_libc[which];
    definition->code_start = file->start;
    definition->code_size = file->end - file->start;
    definition->only_forwards = which == WRAPPED_reallocarray;
    definition->function = function;
    return (uintptr_t)allocators_libc_wrappers[which];
}

static void redirect_in(const struct loaded *file, void *context)
{
    struct redirection *redirection = context;
    bool is_self = loaded_is_self(file);
    redirection->is_past_self |= is_self;
    bool is_listed = false;
    for (enum wrapped i = 0; redirection->is_past_self && i < WRAPPED_ALLOCATOR_COUNT; i++) {
        const Elf64_Sym *symbol = next_symbol(file, i);
        if (symbol && is_self)
            redirection->wrappers[i] = file->base + symbol->st_value;
        if (!symbol || is_self || next_definitions[i].only_forwards)
            continue;

        if (!is_listed)
            process_add_wrapped((uintptr_t)file->dynamic);
        is_listed = true;

        /* An IFUNC's symbol must stay a resolver. */
        uintptr_t wrapper = wrapper_for(redirection, file, i, loaded_function(file, symbol));
        if (wrapper &&
            (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ||
             !loaded_write_word(file, (uintptr_t)&symbol->st_value, wrapper - file->base)))
            process_want_probes();
    }
}

void redirect_allocators(void)
{
    loaded_for_each(redirect_in, &(struct redirection){0});
}
