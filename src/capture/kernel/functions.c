#include "capture/kernel/functions.h"

#include "base/file.h"
#include "base/text.h"

enum {
    MAX_KALLSYMS_BYTES = 256 << 20
};

/* Symbols in the text that label padding, or code in which the kernel allows no probe. */
static bool is_unprobeable(const char *name, const char *module)
{
    static const char *const prefixes[] = {"__pfx_", "__cfi_", "__SCT__", "$", ".L"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        if (text_has_prefix(name, prefixes[i]))
            return true;
    }
    return module && (strcmp(module, "bpf") == 0 || strstr(module, "__builtin__"));
}

static const char *keep(struct kernel_functions *functions, const char *text)
{
    return intern_string(&functions->strings, intern_add_string(&functions->strings, text));
}

/* "ADDRESS TYPE NAME", and then perhaps "\t[MODULE]". */
static void add_line(struct kernel_functions *functions, char *line)
{
    const char *address = strsep(&line, " ");
    const char *type = strsep(&line, " ");
    const char *name = strsep(&line, "\t");
    strsep(&line, "[");
    const char *module = strsep(&line, "]");
    if (!name || strspn(type, "tTwW") != 1 || is_unprobeable(name, module))
        return;

    vector_push(&functions->list, (struct kernel_function){
                                      .name = keep(functions, name),
                                      .module = module ? keep(functions, module) : NULL,
                                      .address = strtoull(address, NULL, 16),
                                  });
}

struct error *kernel_functions_read(struct kernel_functions *functions)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(error_wrap(file_read("/proc/kallsyms", MAX_KALLSYMS_BYTES, &text),
                   "cannot read the kernel's functions from /proc/kallsyms"));
    for (char *rest = buffer_string(&text); rest;)
        add_line(functions, strsep(&rest, "\n"));
    return NULL;
}

void kernel_functions_deinit(struct kernel_functions *functions)
{
    vector_deinit(&functions->list);
    intern_deinit(&functions->strings);
}

bool kernel_function_is_entry(const struct kernel_function *function)
{
    return !strstr(function->name, ".cold");
}

uint64_t kernel_function_room(const struct kernel_functions *functions,
                              const struct kernel_function *function)
{
    uint64_t room = UINT64_MAX;
    vector_for_each (other, &functions->list) {
        if (other->address > function->address)
            room = MIN(room, other->address - function->address);
    }
    return room;
}
