#include "session/speller.h"

#include "analysis/short_name.h"
#include "symbol/demangle.h"

static void *open_speller(void)
{
    return demangler_new();
}

static void close_speller(void *state)
{
    demangler_free(state);
}

static void spell(void *state, struct bytes symbol, struct buffer *full, struct buffer *brief)
{
    demangle(state, symbol, full);
    short_name(brief, buffer_string(full));
}

const struct speller report_speller = {open_speller, close_speller, spell};
