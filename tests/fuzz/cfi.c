/* Call frame information: its entries, its expressions, and the tables compiled from it. */
#include "object/cfi.h"

#include "fuzz.h"
#include "object/unwind_table.h"

enum {
    MAX_ADDRESSES = 48,
    STACK_ADDRESS = 0x7000,
    STACK_WORDS = 64,
};

/* The registers and the stack's words all point into the stack, so that most reads succeed. */
static void step(const struct unwind_row *row)
{
    uint64_t words[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = STACK_ADDRESS + (i + 1) * sizeof(*words);
    struct unwind_region region = {STACK_ADDRESS, (const uint8_t *)words, sizeof(words)};
    struct unwind_memory memory = {.regions = &region, .region_count = 1};

    struct unwind_registers registers = {.known = UINT64_MAX};
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers.values[i] = words[STACK_WORDS / 2];
    REQUIRE(unwind_row_step(row, &registers, &memory) < UNWIND_STOP_COUNT);
}

static void take_row(void *context, uint64_t start, uint64_t end, const struct unwind_row *row)
{
    uint64_t *covered = context;
    REQUIRE(start == *covered && start <= end);
    *covered = end;
    if (row) {
        unwind_row_to_rule(row);
        step(row);
    }
}

static void read_rows(const struct fuzz_object *file)
{
    struct cfi *cfi = cfi_open(file->object);
    uint64_t covered = 0;
    cfi_visit(cfi, 0, UINT64_MAX, take_row, &covered);
    REQUIRE(covered == UINT64_MAX);

    vector_for_each (address, &file->addresses) {
        uint64_t start;
        uint64_t end;
        if (cfi_function_at(cfi, *address, &start, &end))
            REQUIRE(start <= *address && *address < end);
    }
    cfi_close(cfi);
}

static void compile_pages(const struct fuzz_object *file)
{
    struct unwind_table *table = unwind_table_new(file->object);
    vector_for_each (address, &file->addresses) {
        uint64_t offset;
        if (!object_offset_of(file->object, *address, &offset))
            continue;

        struct unwind_row row;
        unwind_table_row(table, offset, &row);
        const struct unwind_page *page = unwind_table_page(table, offset >> UNWIND_PAGE_BITS);
        fuzz_touch((struct bytes){(const uint8_t *)page, page->size});
        unwind_page_find(page, offset);
    }
    unwind_table_free(table);
}

void fuzz_cfi(struct bytes input)
{
    AUTO_FUZZ_OBJECT struct fuzz_object file;
    if (!fuzz_object_init(&file, input, MAX_ADDRESSES))
        return;
    read_rows(&file);
    compile_pages(&file);
}
