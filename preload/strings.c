/*
 * The library's own string functions, which nobody else sees. Those of the C library may be hidden
 * by the program's, as a sanitizer's are, and this library runs before those are ready.
 */
#include <stdbool.h>
#include <stddef.h>

/* They are declared in <string.h>, which would also give them the C library's visibility. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void *mempcpy(void *to, const void *from, size_t size)
{
    char *at = to;
    for (const char *byte = from; size--;)
        *at++ = *byte++;
    return at;
}

void *memcpy(void *to, const void *from, size_t size)
{
    mempcpy(to, from, size);
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    for (char *at = to; size--;)
        *at++ = (char)byte;
    return to;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

int strncmp(const char *a, const char *b, size_t size)
{
    for (; size && *a && *a == *b; size--) {
        a++;
        b++;
    }
    return size ? (unsigned char)*a - (unsigned char)*b : 0;
}

int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, (size_t)-1);
}

char *stpcpy(char *to, const char *from)
{
    return (char *)mempcpy(to, from, strlen(from) + 1) - 1;
}

char *strchr(const char *text, int byte)
{
    while (*text && *text != (char)byte)
        text++;
    return *text == (char)byte ? (char *)text : NULL;
}

char *strstr(const char *text, const char *part)
{
    for (size_t length = strlen(part); strncmp(text, part, length) != 0; text++) {
        if (!*text)
            return NULL;
    }
    return (char *)text;
}

static size_t span(const char *text, const char *bytes, bool is_among)
{
    size_t length = 0;
    while (text[length] && (strchr(bytes, text[length]) != NULL) == is_among)
        length++;
    return length;
}

size_t strspn(const char *text, const char *bytes)
{
    return span(text, bytes, true);
}

size_t strcspn(const char *text, const char *bytes)
{
    return span(text, bytes, false);
}
