#include "symbol/kallsyms.h"

#include <errno.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/hex.h"
#include "base/text_reader.h"
#include "object/symbols_name.h"

enum {
    READ_SIZE = 64 * 1024,
    MAX_LINE_BYTES = 64 * 1024,
    MAX_FILE_BYTES = 256 << 20,
    MAX_FUNCTION_BYTES = 1 << 20,
    MIN_PAGE_SIZE = 4096,
    CORE_KERNEL = 0,
    MAX_MODULE = UINT16_MAX,
};

/* An entry without a name only ends the function before it. */
struct kallsyms_entry {
    uint64_t address;
    uint32_t name_at; /* 0 for none */
    uint16_t module;
    char type;
    bool is_in_text;
};

/* Labels of sections, and of the padding that precedes each function. */
static const char *const marker_prefixes[] = {"__pfx_", "__cfi_", "__kcfi_", "__pi_", "$", ".L"};
static const char *const marker_suffixes[] = {"_text_start", "_text_end"};
static const char *const markers[] = {"_text", "_stext", "_etext", "_sinittext", "_einittext"};

void kallsyms_deinit(struct kallsyms *kallsyms)
{
    vector_deinit(&kallsyms->entries);
    buffer_deinit(&kallsyms->names);
    intern_deinit(&kallsyms->modules);
    *kallsyms = (struct kallsyms){0};
}

static struct bytes next_word(struct cursor *line)
{
    size_t start = line->position;
    while (start < line->size && line->data[start] <= ' ')
        start++;
    size_t end = start;
    while (end < line->size && line->data[end] > ' ')
        end++;
    line->position = end;
    return (struct bytes){line->data + start, end - start};
}

bool kallsyms_is_marker(struct bytes name)
{
    if (name.data[0] != '_' && name.data[0] != '$' && name.data[0] != '.')
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(marker_prefixes); i++) {
        if (bytes_start_with(name, marker_prefixes[i]))
            return true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(marker_suffixes); i++) {
        if (bytes_end_with(name, marker_suffixes[i]))
            return true;
    }
    for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
        if (bytes_are(name, markers[i]))
            return true;
    }
    return false;
}

static uint32_t keep_name(struct kallsyms *kallsyms, struct bytes name)
{
    buffer_u8(&kallsyms->names, 0); /* ends the name before, and keeps 0 free */
    uint32_t name_at = kallsyms->names.size;
    buffer_append(&kallsyms->names, name.data, name.size);
    return name_at;
}

static uint16_t module_of(struct kallsyms *kallsyms, struct bytes word)
{
    if (!bytes_start_with(word, "["))
        return CORE_KERNEL;
    uint32_t id = intern_add(&kallsyms->modules, word.data, word.size);
    return MIN(id + 1, MAX_MODULE);
}

static struct error *add_line(void *context, struct bytes text)
{
    struct kallsyms *kallsyms = context;
    struct cursor line = cursor_over(text);
    struct cursor address = cursor_over(next_word(&line));
    struct bytes type = next_word(&line);
    struct bytes name = next_word(&line);

    struct kallsyms_entry entry = {0};
    if (type.size != 1 || !name.size || !hex_read(&address, &entry.address) ||
        cursor_left(&address))
        return NULL;
    entry.type = (char)type.data[0];
    entry.is_in_text = strchr("tTwW", entry.type);
    if (!entry.address) {
        kallsyms->has_hidden_addresses |= entry.is_in_text;
        return NULL;
    }

    /* The core kernel is listed in order, so the first symbol of a run of data is end enough. */
    entry.module = module_of(kallsyms, next_word(&line));
    size_t count = kallsyms->entries.count;
    if (!entry.is_in_text && entry.module == CORE_KERNEL && count &&
        !kallsyms->entries.items[count - 1].is_in_text)
        return NULL;

    if (entry.is_in_text && !kallsyms_is_marker(name))
        entry.name_at = keep_name(kallsyms, symbol_name_uncloned(name));
    vector_push(&kallsyms->entries, entry);
    return NULL;
}

/* Names are kept in the order of their lines. Those without one come last. */
static int compare_entries(const void *left, const void *right)
{
    const struct kallsyms_entry *a = left;
    const struct kallsyms_entry *b = right;
    return COMPARE(a->address, b->address) ?: COMPARE(a->name_at - 1, b->name_at - 1);
}

/* The kernel lists an address's most public name first, and prints that one itself. */
static void merge_aliases(struct kallsyms *kallsyms)
{
    struct kallsyms_entry *entries = kallsyms->entries.items;
    size_t kept = 1;
    for (size_t i = 1; i < kallsyms->entries.count; i++) {
        if (entries[i].address != entries[kept - 1].address)
            entries[kept++] = entries[i];
        else if (!entries[kept - 1].name_at && entries[i].name_at)
            entries[kept - 1] = entries[i];
    }
    kallsyms->entries.count = kept;
}

static struct error *seal(struct kallsyms *kallsyms)
{
    if (!kallsyms->names.size && kallsyms->has_hidden_addresses)
        return error_new(
            "its addresses are hidden; run as root, with kernel.kptr_restrict below 2");
    if (!kallsyms->names.size)
        return error_new("it lists no functions");
    buffer_u8(&kallsyms->names, 0);

    const struct kallsyms_entry *entries = kallsyms->entries.items;
    bool is_sorted = true;
    for (size_t i = 1; i < kallsyms->entries.count && is_sorted; i++)
        is_sorted = entries[i - 1].address <= entries[i].address;
    if (!is_sorted)
        vector_sort(&kallsyms->entries, compare_entries);
    merge_aliases(kallsyms);
    return NULL;
}

static struct error *too_large(void)
{
    return error_new("larger than the limit of %d MiB", MAX_FILE_BYTES >> 20);
}

struct error *kallsyms_parse(struct kallsyms *kallsyms, struct bytes text)
{
    if (text.size > MAX_FILE_BYTES)
        return too_large();
    AUTO_TEXT_READER struct text_reader reader = {.max_line_bytes = MAX_LINE_BYTES};
    struct error *error = text_reader_feed(&reader, text, true, add_line, kallsyms);
    if (error)
        kallsyms_deinit(kallsyms);
    return error ?: seal(kallsyms);
}

/* In pieces, because the text is several times the size of the table. */
static struct error *read_lines(struct kallsyms *kallsyms, int fd)
{
    AUTO_TEXT_READER struct text_reader reader = {.max_line_bytes = MAX_LINE_BYTES};
    AUTO_FREE uint8_t *piece = xmalloc(READ_SIZE);
    for (size_t total = 0; total <= MAX_FILE_BYTES;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, piece, READ_SIZE));
        if (got < 0)
            return error_errno(errno, "cannot read it");
        TRY(text_reader_feed(&reader, (struct bytes){piece, got}, !got, add_line, kallsyms));
        if (!got)
            return seal(kallsyms);
        total += got;
    }
    return too_large();
}

struct error *kallsyms_read_fd(struct kallsyms *kallsyms, int fd)
{
    struct error *error = read_lines(kallsyms, fd);
    if (error)
        kallsyms_deinit(kallsyms);
    return error;
}

/*
 * The list has no sizes. A function runs up to the next symbol in the same text; of the last one in
 * a module, only the rest of its page is sure to be the module's.
 */
static bool reaches(const struct kallsyms *kallsyms, size_t position, uint64_t address)
{
    const struct kallsyms_entry *entry = &kallsyms->entries.items[position];
    if (address / MIN_PAGE_SIZE == entry->address / MIN_PAGE_SIZE)
        return true;

    const struct kallsyms_entry *next = entry + 1;
    return position + 1 < kallsyms->entries.count && next->is_in_text &&
           next->module == entry->module && next->address - entry->address <= MAX_FUNCTION_BYTES;
}

const char *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, uint64_t *start)
{
    size_t low = 0;
    size_t high = kallsyms->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (kallsyms->entries.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || !kallsyms->entries.items[low - 1].name_at || !reaches(kallsyms, low - 1, address))
        return NULL;

    *start = kallsyms->entries.items[low - 1].address;
    return (const char *)kallsyms->names.data + kallsyms->entries.items[low - 1].name_at;
}
