#include "push/curl.h"

#include <dlfcn.h>

/* Debian builds it against OpenSSL or GnuTLS, under two names. */
static const char *const library_names[] = {"libcurl.so.4", "libcurl-gnutls.so.4"};

static void *find(void *handle, const char *name, const char **missing)
{
    void *function = dlsym(handle, name);
    if (!function)
        *missing = name;
    return function;
}

struct error *curl_library_load(struct curl_library *curl)
{
    void *handle = NULL;
    AUTO_FREE char *cause = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(library_names) && !handle; i++) {
        handle = dlopen(library_names[i], RTLD_NOW | RTLD_NODELETE);
        if (!handle && !cause)
            cause = xformat("%s", dlerror());
    }
    if (!handle)
        return error_new("cannot load libcurl, which pushing needs: %s; install it (on Debian and "
                         "Ubuntu: apt install libcurl4)",
                         cause);

    const char *missing = NULL;
#define CURL_LOAD(name) curl->name = find(handle, "curl_" #name, &missing)
    CURL_FUNCTIONS(CURL_LOAD);
    dlclose(handle);

    if (missing)
        return error_new("this libcurl lacks %s; pushing needs version 7.66 or later", missing);
    CURLcode code = curl->global_init(CURL_GLOBAL_DEFAULT);
    return code ? error_new("cannot start libcurl: %s", curl->easy_strerror(code)) : NULL;
}
