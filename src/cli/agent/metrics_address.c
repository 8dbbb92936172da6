#include "cli/agent/metrics_address.h"

#include <string.h>

#include "base/memory.h"

#define LOOPBACK "127.0.0.1"

struct error *metrics_address_parse(const char *text, void *field)
{
    AUTO_FREE char *word = option_trimmed(text);
    const char *colon = strrchr(word, ':');
    const char *host = word;
    size_t length = colon ? colon - word : 0;
    bool has_brackets = length > 2 && host[0] == '[' && host[length - 1] == ']';

    uint64_t port;
    AUTO_ERROR struct error *error = option_integer(colon ? colon + 1 : word, 0, UINT16_MAX, &port);
    if (error || (!has_brackets && strcspn(host, ":[]/") < length))
        return error_new("expected :PORT, HOST:PORT or [IPv6]:PORT, with a port up to 65535");
    if (has_brackets) {
        host++;
        length -= 2;
    }

    struct metrics_address *address = field;
    free(address->host);
    *address = (struct metrics_address){length ? xstrndup(host, length) : xstrdup(LOOPBACK), port};
    return NULL;
}
