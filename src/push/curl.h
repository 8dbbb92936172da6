/* libcurl, loaded on demand: linking it and its TLS libraries would slow every command's start. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

#define CURL_FUNCTIONS(X)   \
    X(global_init);         \
    X(version);             \
    X(getdate);             \
    X(slist_append);        \
    X(slist_free_all);      \
    X(easy_init);           \
    X(easy_cleanup);        \
    X(easy_setopt);         \
    X(easy_getinfo);        \
    X(easy_strerror);       \
    X(multi_init);          \
    X(multi_cleanup);       \
    X(multi_setopt);        \
    X(multi_add_handle);    \
    X(multi_remove_handle); \
    X(multi_perform);       \
    X(multi_poll);          \
    X(multi_info_read)

/* Each member is the function of the same name after "curl_". */
struct curl_library {
#define CURL_MEMBER(name) __typeof__(curl_##name) *(name)
    CURL_FUNCTIONS(CURL_MEMBER);
#undef CURL_MEMBER
};

/* Call it before other threads may use libcurl. The library is never unloaded. */
MUST_USE struct error *curl_library_load(struct curl_library *curl);
