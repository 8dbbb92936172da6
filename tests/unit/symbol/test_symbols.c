#include <sys/auxv.h>

#include "object/symbols.h"
#include "symbol/native_source.h"
#include "tests/unit/symbol/names_elf.h"

struct fixture {
    struct test_elf elf;
    struct warnings warnings;
    struct name_source *source;
};

static void fixture_deinit(struct fixture *fixture)
{
    fixture->source->free(fixture->source);
    warnings_deinit(&fixture->warnings);
}

#define FIXTURE(...)                                                         \
    CLEANUP(fixture_deinit) struct fixture fixture = {.elf = {__VA_ARGS__}}; \
    struct test_elf *elf = &fixture.elf

static void open_image(struct fixture *fixture, struct bytes image)
{
    AUTO_OBJECT struct object *object = NULL;
    assert_ok(object_open_memory(image, "/lib/test.so", &object));
    warnings_init(&fixture->warnings);
    fixture->source = native_source_new(
        &(struct native_source_options){.object = object, .warnings = &fixture->warnings});
}

struct answer {
    const char *function;
    uint32_t function_offset;
};

static struct answer ask(struct fixture *fixture, uint64_t address)
{
    if (!fixture->source)
        open_image(fixture, elf_finish(&fixture->elf));

    struct name_batch batch = {0};
    vector_push(&batch.queries, (struct name_query){.address = address - LOAD_BIAS});
    fixture->source->answer(fixture->source, &batch);
    struct answer answer = {batch.names.count ? batch.names.items[0].function : "",
                            batch.queries.items[0].function_offset};
    vector_deinit(&batch.queries);
    vector_deinit(&batch.names);
    return answer;
}

#define assert_name(address, name) assert_string_equal(ask(&fixture, address).function, name)

TEST(test_a_gap_gets_no_neighbours_name_but_its_functions_start)
{
    FIXTURE();
    elf_symbol(elf, PART_DYNSYM, "second", TEXT + 0x100, 0x10, GLOBAL);
    elf_symbol(elf, PART_DYNSYM, "first", TEXT + 0x10, 0x10, GLOBAL);
    elf_symbol(elf, PART_DYNSYM, "table", TEXT + 0x40, 0x40, DATA);
    elf_fde(elf, TEXT + 0x40, 0x20);

    assert_name(TEXT + 0x0f, "");
    assert_name(TEXT + 0x10, "first");
    assert_name(TEXT + 0x1f, "first");
    assert_name(TEXT + 0x20, "");
    assert_name(TEXT + 0x47, "");
    assert_name(TEXT + 0x10f, "second");
    assert_name(TEXT + 0x110, "");
    assert_int_equal(ask(&fixture, TEXT + 0x47).function_offset, 7);
    assert_int_equal(ask(&fixture, TEXT + 0x67).function_offset, 0);
    assert_int_equal(ask(&fixture, TEXT + 0x103).function_offset, 3);
    assert_null(warnings_take(&fixture.warnings));
}

TEST(test_size_0_in_a_stripped_file_reaches_only_over_its_own_fde)
{
    FIXTURE();
    elf_symbol(elf, PART_DYNSYM, "with_fde", TEXT, 0, GLOBAL);
    elf_symbol(elf, PART_DYNSYM, "without_fde", TEXT + 0x100, 0, GLOBAL);
    elf_fde(elf, TEXT, 0x20);
    elf_fde(elf, TEXT + 0x20, 0x20);

    assert_name(TEXT + 0x1f, "with_fde");
    assert_name(TEXT + 0x20, "");
    assert_name(TEXT + 0x100, "without_fde");
    assert_name(TEXT + 0x101, "");
}

TEST(test_size_0_in_a_full_table_reaches_the_next_symbol_or_fde)
{
    FIXTURE();
    elf_symbol(elf, PART_SYMTAB, "assembly", TEXT, 0, LABEL);
    elf_symbol(elf, PART_SYMTAB, "$x", TEXT + 8, 0, LABEL);
    elf_symbol(elf, PART_SYMTAB, "sized", TEXT + 0x40, 0x10, LOCAL);
    elf_symbol(elf, PART_SYMTAB, "last", TEXT + 0x100, 0, GLOBAL);
    elf_fde(elf, TEXT + 0x200, 0x20);

    assert_name(TEXT + 0x3f, "assembly");
    assert_name(TEXT + 0x50, "");
    assert_name(TEXT + 0x1ff, "last");
    assert_name(TEXT + 0x200, "");
    assert_name(TEXT + 3 * PART_SIZE, "");
}

TEST(test_the_outer_function_resumes_after_a_nested_one)
{
    FIXTURE();
    elf_symbol(elf, PART_SYMTAB, "head", TEXT, 0x08, LOCAL);
    elf_symbol(elf, PART_SYMTAB, "outer", TEXT, 0x100, GLOBAL);
    elf_symbol(elf, PART_SYMTAB, "inner", TEXT + 0x20, 0x10, LOCAL);
    elf_symbol(elf, PART_SYMTAB, "loop", TEXT + 0x40, 0, LABEL);

    assert_name(TEXT + 0x07, "head");
    assert_name(TEXT + 0x08, "outer");
    assert_name(TEXT + 0x2f, "inner");
    assert_name(TEXT + 0x30, "outer");
    assert_name(TEXT + 0x41, "outer");
}

TEST(test_aliases_give_one_public_name_in_any_order)
{
    static const struct {
        const char *name;
        unsigned kind;
        enum part table;
    } pairs[][2] = {
        {{"malloc", WEAK, PART_DYNSYM}, {"__libc_malloc", GLOBAL, PART_DYNSYM}},
        {{"free", GLOBAL, PART_DYNSYM}, {"cfree", GLOBAL, PART_DYNSYM}},
        {{"strchr", GLOBAL, PART_DYNSYM}, {"index", WEAK, PART_DYNSYM}},
        {{"current", GLOBAL, PART_DYNSYM}, {"old", GLOBAL | OLD_VERSION, PART_DYNSYM}},
        {{"newest", GLOBAL, PART_SYMTAB}, {"aged@GLIBC_2.2.5", GLOBAL, PART_SYMTAB}},
        {{"__exported", GLOBAL, PART_DYNSYM}, {"own", LOCAL, PART_SYMTAB}},
        {{"strrchr", LOCAL | HIDDEN, PART_SYMTAB}, {"rindex", WEAK, PART_SYMTAB}},
        {{"puts", LOCAL, PART_SYMTAB}, {"_IO_puts", GLOBAL, PART_SYMTAB}},
        {{"public", GLOBAL, PART_SYMTAB}, {"own", LOCAL, PART_SYMTAB}},
        {{"aa", GLOBAL, PART_SYMTAB}, {"ab", GLOBAL, PART_SYMTAB}},
    };
    for (size_t i = 0; i < 2 * ARRAY_SIZE(pairs); i++) {
        FIXTURE();
        for (size_t j = i; j < i + 2; j++)
            elf_symbol(elf, pairs[i / 2][j % 2].table, pairs[i / 2][j % 2].name, TEXT, 8,
                       pairs[i / 2][j % 2].kind);
        assert_name(TEXT + 1, pairs[i / 2][0].name);
    }
}

TEST(test_different_mangled_names_at_one_address_are_all_shown)
{
    FIXTURE();
    elf_symbol(elf, PART_SYMTAB, "_Z6renderv", TEXT, 8, GLOBAL);
    elf_symbol(elf, PART_DYNSYM, "_Z6renderv", TEXT, 8, GLOBAL);
    elf_symbol(elf, PART_SYMTAB, "_ZL5auditi.isra.0", TEXT, 8, LOCAL);
    elf_symbol(elf, PART_SYMTAB, "_ZN1AC1Ev", TEXT + 8, 8, WEAK);
    elf_symbol(elf, PART_SYMTAB, "_ZN1AC2Ev", TEXT + 8, 8, WEAK);
    for (char name[] = "_Z1av"; name[3] <= 'z'; name[3]++)
        elf_symbol(elf, PART_SYMTAB, name, TEXT + 16, 8, LOCAL);

    assert_name(TEXT + 1, "audit(int) [or] render()");
    assert_name(TEXT + 9, "A::A()");
    assert_non_null(strstr(ask(&fixture, TEXT + 17).function, "() [or] [others]"));
}

TEST(test_versions_and_clone_suffixes_are_dropped)
{
    static const char *const names[][2] = {
        {"fopen@@GLIBC_2.2.5", "fopen"},
        {"parse.cold", "parse"},
        {"parse.constprop.0.isra.0.cold.1", "parse"},
        {"parse.part.12.lto_priv.0", "parse"},
        {"parse.llvm.8516291716382", "parse"},
        {"_Z5parsei.isra.0", "parse(int)"},
        {"main._omp_fn.0.cold", "main._omp_fn.0"},
        {"nested.1", "nested.1"},
        {"table.partition", "table.partition"},
    };
    FIXTURE();
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        elf_symbol(elf, PART_SYMTAB, names[i][0], TEXT + 8 * i, 8, LOCAL);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_name(TEXT + 8 * i, names[i][1]);
}

TEST(test_a_go_function_is_no_clone)
{
    FIXTURE(.text_section = ".gopclntab");
    elf_symbol(elf, PART_SYMTAB, "main.cold", TEXT, 8, GLOBAL);
    assert_name(TEXT, "main.cold");
}

TEST(test_dynamic_symbols_need_no_sections_in_either_class)
{
    for (int variant = 0; variant < 8; variant++) {
        FIXTURE(.is_32_bit = variant & 1, .has_gnu_hash = variant & 2,
                .lacks_sections = variant & 4);
        elf_symbol(elf, PART_DYNSYM, "old", TEXT, 8, GLOBAL | OLD_VERSION);
        elf_symbol(elf, PART_DYNSYM, "first", TEXT, 8, GLOBAL);
        elf_symbol(elf, PART_DYNSYM, "last", TEXT + 8, 8, GLOBAL);
        assert_name(TEXT + 7, "first");
        assert_name(TEXT + 8, "last");
    }
}

TEST(test_iteration_gives_every_defined_function_and_alias)
{
    struct test_elf elf = {0};
    elf_symbol(&elf, PART_DYNSYM, "imported", 0, 0, GLOBAL);
    elf_symbol(&elf, PART_DYNSYM, "free", TEXT, 8, GLOBAL);
    elf_symbol(&elf, PART_DYNSYM, "table", TEXT + 8, 8, DATA);
    elf_symbol(&elf, PART_DYNSYM, "cfree", TEXT, 8, GLOBAL | OLD_VERSION);
    elf_symbol(&elf, PART_DYNSYM, "strlen", TEXT + 16, 8, IFUNC);

    AUTO_OBJECT struct object *object = NULL;
    struct symbol_table table;
    assert_ok(object_open_memory(elf_finish(&elf), "test", &object));
    assert_ok(symbol_table_init(&table, object, SYMBOL_TABLE_DYNAMIC));

    AUTO_BUFFER struct buffer seen = {0};
    struct symbol symbol;
    for (uint32_t index = 0; symbol_table_next_function(&table, &index, &symbol);) {
        struct bytes name = symbol_table_name(&table, &symbol);
        buffer_format(&seen, "%.*s+%d ", (int)name.size, name.data, (int)(symbol.address - TEXT));
    }
    assert_string_equal(buffer_string(&seen), "free+0 cfree+0 strlen+16 ");
}

static void add_jump(struct test_elf *elf, const char *name, uint64_t address, uint64_t target)
{
    elf_symbol(elf, PART_DYNSYM, name, address, 9, GLOBAL);
    elf_code(elf, address, "\xf3\x0f\x1e\xfa\xe9");
    elf_refer(elf, address + 9, target);
}

TEST(test_a_vdso_body_takes_the_name_of_the_one_function_that_jumps_to_it)
{
    for (int is_vdso = 0; is_vdso < 2; is_vdso++) {
        FIXTURE(.soname = is_vdso ? "linux-vdso.so.1" : NULL);
        elf_fde(elf, TEXT, 0x40);
        elf_fde(elf, TEXT + 0x40, 0x40);
        add_jump(elf, "__vdso_clock_gettime", TEXT + 0x100, TEXT);
        elf_symbol(elf, PART_DYNSYM, "clock_gettime", TEXT + 0x100, 9, WEAK);
        add_jump(elf, "__vdso_one", TEXT + 0x110, TEXT + 0x40);
        add_jump(elf, "__vdso_other", TEXT + 0x120, TEXT + 0x40);

        assert_name(TEXT + 0x3f, is_vdso ? "__vdso_clock_gettime" : "");
        assert_name(TEXT + 0x40, "");
    }
}

#ifdef __x86_64__
TEST(test_the_running_kernels_vdso_names_clock_gettime)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    CLEANUP(fixture_deinit) struct fixture fixture = {0};
    open_image(&fixture, (struct bytes){(const uint8_t *)header, size});

    size_t named_bytes = 0;
    for (size_t offset = 0; offset < size; offset++)
        named_bytes += !strcmp(ask(&fixture, LOAD_BIAS + offset).function, "__vdso_clock_gettime");
    assert_true(named_bytes > 32);
}
#endif

#define ENDBR "\xf3\x0f\x1e\xfa"
#define SLOT "\xff\x25...."

static void add_import(struct test_elf *elf, const char *name, uint64_t slot, uint32_t type)
{
    elf_relocation(elf, type == R_X86_64_JUMP_SLOT ? PART_LAZY_RELOCATIONS : PART_RELOCATIONS, slot,
                   type, elf_symbol(elf, PART_DYNSYM, name, 0, 0, GLOBAL), 0);
}

/* The relocations are in another order than the stubs. */
static void add_stubs(struct test_elf *elf)
{
    add_import(elf, "mold", GOT + 0x30, R_X86_64_JUMP_SLOT);
    add_import(elf, "tracked", GOT + 0x20, R_X86_64_JUMP_SLOT);
    add_import(elf, "_Znwm", GOT + 0x18, R_X86_64_JUMP_SLOT);
    add_import(elf, "short_2", GOT + 0x40, R_X86_64_GLOB_DAT);
    add_import(elf, "short_1", GOT + 0x48, R_X86_64_GLOB_DAT);

    elf_code(elf, PLT, "\xff\x35...." SLOT "\x0f\x1f\x40\0");
    elf_refer(elf, PLT + 12, GOT + 0x10);
    elf_code(elf, PLT + 0x10, SLOT "\x68\2\0\0\0\xe9....");
    elf_refer(elf, PLT + 0x16, GOT + 0x18);
    elf_code(elf, PLT + 0x20, ENDBR "\xf2" SLOT "\x0f\x1f\x44\0\0");
    elf_refer(elf, PLT + 0x2b, GOT + 0x20);
    elf_code(elf, PLT + 0x30, ENDBR "\x68\1\0\0\0\xe9....\x66\x90");
    elf_code(elf, PLT + 0x40, ENDBR "\x41\xbb\0\0\0\0" SLOT);
    elf_refer(elf, PLT + 0x50, GOT + 0x30);
    elf_code(elf, PLT + 0x50, SLOT "\x66\x90" SLOT "\x66\x90");
    elf_refer(elf, PLT + 0x56, GOT + 0x48);
    elf_refer(elf, PLT + 0x5e, GOT + 0x40);
}

TEST(test_each_linkers_stubs_are_named_by_their_slots)
{
    static const char *const names[] = {
        "",
        "",
        "operator new(unsigned long)@plt",
        "operator new(unsigned long)@plt",
        "tracked@plt",
        "tracked@plt",
        "tracked@plt",
        "tracked@plt",
        "mold@plt",
        "mold@plt",
        "short_1@plt",
        "short_2@plt",
        "",
    };
    FIXTURE();
    add_stubs(elf);
    elf_symbol(elf, PART_SYMTAB, "mold$plt", PLT + 0x40, 0, LOCAL);
    for (size_t at = 0; at < 8 * ARRAY_SIZE(names); at++)
        assert_name(PLT + at, names[at / 8]);
    assert_int_equal(ask(&fixture, PLT + 0x1b).function_offset, 0xb);
}

TEST(test_without_sections_only_lazy_slots_prove_a_stub)
{
    FIXTURE(.lacks_sections = true);
    add_stubs(elf);
    assert_name(PLT + 0x24, "tracked@plt");
    assert_name(PLT + 0x50, "");
}

TEST(test_32_bit_stubs_are_named)
{
    FIXTURE(.is_32_bit = true);
    add_import(elf, "absolute", 0x300010, R_386_JMP_SLOT);
    add_import(elf, "relative", GOT + 0x0c, R_386_JMP_SLOT);
    elf_code(elf, PLT + 0x10, "\xff\xa3\x0c\0\0\0\x68");
    elf_code(elf, PLT + 0x20, "\xff\x25\x10\0\x30\0\x68");
    assert_name(PLT + 0x1f, "relative@plt");
    assert_name(PLT + 0x20, "absolute@plt");
}

TEST(test_molds_32_bit_stubs_count_from_the_base_that_its_header_shows)
{
    FIXTURE(.is_32_bit = true);
    add_import(elf, "lazy", GOT + 0x0c, R_386_JMP_SLOT);
    add_import(elf, "bound", GOT - 0x14, R_386_GLOB_DAT);
    elf_code(elf, PLT, "\xf3\x0f\x1e\xfb\x51\x8d\x8b\x24\0\0\0");
    elf_code(elf, PLT + 0x10, "\xf3\x0f\x1e\xfb\xb9\0\0\0\0\xff\xa3\x2c\0\0\0");
    elf_code(elf, PLT + 0x20, "\xf3\x0f\x1e\xfb\xff\xa3\x0c\0\0\0");
    assert_name(PLT + 0x10, "lazy@plt");
    assert_name(PLT + 0x20, "bound@plt");
}

TEST(test_an_ifunc_names_its_resolver_and_stub_but_no_implementation)
{
    FIXTURE(.is_static = true);
    elf_symbol(elf, PART_SYMTAB, "strlen_ifunc", TEXT, 0x10, LOCAL);
    elf_symbol(elf, PART_SYMTAB, "strlen", TEXT, 0x10, IFUNC);
    elf_symbol(elf, PART_SYMTAB, "strcmp", PLT + 8, 0, GLOBAL);
    elf_relocation(elf, PART_RELOCATIONS, GOT, R_X86_64_IRELATIVE, 0, TEXT);
    elf_relocation(elf, PART_RELOCATIONS, GOT + 8, R_X86_64_IRELATIVE, 0, TEXT + 0x100);
    elf_code(elf, PLT, SLOT "\x66\x90" SLOT "\x66\x90");
    elf_refer(elf, PLT + 6, GOT);
    elf_refer(elf, PLT + 14, GOT + 8);

    assert_name(TEXT + 0x0f, "strlen");
    assert_name(TEXT + 0x10, "");
    assert_name(PLT, "strlen@plt");
    assert_name(PLT + 8, "strcmp@plt");
}

TEST(test_a_damaged_table_gives_a_warning_and_spares_the_other)
{
    FIXTURE();
    elf_symbol(elf, PART_DYNSYM, "public", TEXT, 8, GLOBAL);
    elf_symbol(elf, PART_SYMTAB, "private", TEXT + 8, 8, LOCAL);
    elf->sizes[PART_SYMTAB] = 1 << 30;

    assert_name(TEXT, "public");
    assert_name(TEXT + 8, "");
    assert_string_equal(warnings_take(&fixture.warnings),
                        "/lib/test.so: cannot read .symtab: it is cut off; some of its frames may "
                        "have no name");
}

TEST(test_no_damaged_byte_leads_outside_the_file)
{
    struct test_elf elf = {.has_gnu_hash = true, .soname = "linux-vdso.so.1"};
    add_stubs(&elf);
    add_jump(&elf, "jump", TEXT + 0x100, TEXT);
    elf_symbol(&elf, PART_SYMTAB, "label", TEXT + 0x40, 0, LABEL);
    elf_fde(&elf, TEXT, 0x40);
    struct bytes image = elf_finish(&elf);

    size_t named = 0;
    size_t unnamed = 0;
    for (size_t at = sizeof(Elf64_Ehdr); at < image.size; at++) {
        if (at % PART_SIZE >= elf.sizes[at / PART_SIZE])
            continue;
        CLEANUP(fixture_deinit) struct fixture fixture = {0};
        elf.image[at] ^= 0xff;
        open_image(&fixture, image);
        elf.image[at] ^= 0xff;

        for (uint64_t into = 0; into < 0x60; into += 0x10) {
            ask(&fixture, TEXT + into);
            ask(&fixture, PLT + into);
        }
        bool is_named = !strcmp(ask(&fixture, PLT + 0x58).function, "short_2@plt");
        named += is_named;
        unnamed += !is_named;
    }
    assert_true(unnamed > 0 && named > 10 * unnamed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_gap_gets_no_neighbours_name_but_its_functions_start),
        cmocka_unit_test(test_size_0_in_a_stripped_file_reaches_only_over_its_own_fde),
        cmocka_unit_test(test_size_0_in_a_full_table_reaches_the_next_symbol_or_fde),
        cmocka_unit_test(test_the_outer_function_resumes_after_a_nested_one),
        cmocka_unit_test(test_aliases_give_one_public_name_in_any_order),
        cmocka_unit_test(test_different_mangled_names_at_one_address_are_all_shown),
        cmocka_unit_test(test_versions_and_clone_suffixes_are_dropped),
        cmocka_unit_test(test_a_go_function_is_no_clone),
        cmocka_unit_test(test_dynamic_symbols_need_no_sections_in_either_class),
        cmocka_unit_test(test_iteration_gives_every_defined_function_and_alias),
        cmocka_unit_test(test_a_vdso_body_takes_the_name_of_the_one_function_that_jumps_to_it),
#ifdef __x86_64__
        cmocka_unit_test(test_the_running_kernels_vdso_names_clock_gettime),
#endif
        cmocka_unit_test(test_each_linkers_stubs_are_named_by_their_slots),
        cmocka_unit_test(test_without_sections_only_lazy_slots_prove_a_stub),
        cmocka_unit_test(test_32_bit_stubs_are_named),
        cmocka_unit_test(test_molds_32_bit_stubs_count_from_the_base_that_its_header_shows),
        cmocka_unit_test(test_an_ifunc_names_its_resolver_and_stub_but_no_implementation),
        cmocka_unit_test(test_a_damaged_table_gives_a_warning_and_spares_the_other),
        cmocka_unit_test(test_no_damaged_byte_leads_outside_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
