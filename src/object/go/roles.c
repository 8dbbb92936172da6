#include "object/go/roles.h"

enum {
    /* Its source file goes on with morestack, a function for each size of reflect call, and cgo. */
    MAX_FUNCTIONS_TO_SYSTEMSTACK = 64
};

static const struct {
    const char *name;
    enum go_role role;
} roles[] = {
    {"runtime.goexit", GO_ROOT},
    {"runtime.mstart", GO_ROOT},
    {"runtime.rt0_go", GO_ROOT},
    {"runtime.mcall", GO_LEAVES_FOR_GOOD},
    {"runtime.clone", GO_LEAVES_FOR_GOOD},
    {"runtime.gogo", GO_LEAVES_FOR_GOOD},
    {"gogo", GO_LEAVES_FOR_GOOD},
    {"runtime.sigtramp", GO_SIGNAL_HANDLER},
    {"runtime.sigreturn", GO_SIGNAL_RETURN},
    {"runtime.sigreturn__sigaction", GO_SIGNAL_RETURN},
    {"runtime.asyncPreempt", GO_INJECTED},
    {"runtime.sigpanic", GO_INJECTED},
    {"runtime.asmcgocall", GO_CALLS_C},
    {"runtime.morestack", GO_GROWS_STACK},
    {"runtime.systemstack", GO_USES_SYSTEM_STACK},
};

enum go_role go_role_of(const struct go_function *function)
{
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        if (!strcmp(function->name, roles[i].name))
            return roles[i].role;
    }
    return function->is_top_frame ? GO_ROOT : GO_ORDINARY;
}

bool go_find_systemstack(const struct pclntab *table, const struct go_function *near,
                         struct go_function *systemstack)
{
    uint32_t index = go_function_index(table, near->start);
    for (uint32_t back = 0; back <= MIN(index, MAX_FUNCTIONS_TO_SYSTEMSTACK); back++) {
        if (go_function_read(table, index - back, systemstack) &&
            go_role_of(systemstack) == GO_USES_SYSTEM_STACK)
            return true;
    }
    return false;
}
