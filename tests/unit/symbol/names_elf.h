/*
 * Builds small ELF files for the tests of naming. One segment holds everything, and as with lld,
 * its addresses differ from its file offsets.
 */
#pragma once

#include <elf.h>

#include "base/buffer.h"
#include "object/object.h"
#include "tests/unit/unit.h"

enum part {
    PART_TEXT = 1,
    PART_PLT,
    PART_SYMTAB,
    PART_DYNSYM,
    PART_STRINGS,
    PART_VERSIONS,
    PART_HASH,
    PART_LAZY_RELOCATIONS,
    PART_RELOCATIONS,
    PART_EH_FRAME,
    PART_DYNAMIC,
    PART_COUNT,
};

enum {
    LOAD_BIAS = 0x200000,
    PART_SIZE = 0x1000,
    TEXT = LOAD_BIAS + PART_TEXT * PART_SIZE,
    PLT = LOAD_BIAS + PART_PLT * PART_SIZE,
    GOT = LOAD_BIAS + 0x100000,
    GLOBAL = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
    WEAK = ELF64_ST_INFO(STB_WEAK, STT_FUNC),
    LOCAL = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
    LABEL = ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE),
    DATA = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
    IFUNC = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC),
    OLD_VERSION = 0x100, /* these are or-ed with one of the above */
    HIDDEN = 0x200,
};

struct test_elf {
    bool is_32_bit;
    bool is_static;
    bool lacks_sections;
    bool has_gnu_hash;
    const char *soname;
    const char *text_section;
    uint32_t symbol_counts[PART_COUNT];
    uint32_t sizes[PART_COUNT];
    uint8_t image[PART_COUNT * PART_SIZE];
};

static inline uint64_t part_address(enum part part)
{
    return LOAD_BIAS + part * PART_SIZE;
}

static inline uint32_t elf_append(struct test_elf *elf, enum part part, const void *bytes,
                                  size_t size)
{
    uint32_t at = elf->sizes[part];
    assert_true(at + size <= PART_SIZE);
    memcpy(elf->image + (size_t)part * PART_SIZE + at, bytes, size);
    elf->sizes[part] += size;
    return at;
}

static inline void elf_word(struct test_elf *elf, enum part part, uint64_t value)
{
    elf_append(elf, part, &value, elf->is_32_bit ? 4 : 8);
}

static inline uint32_t elf_string(struct test_elf *elf, const char *text)
{
    elf->sizes[PART_STRINGS] = MAX(elf->sizes[PART_STRINGS], 1);
    return elf_append(elf, PART_STRINGS, text, strlen(text) + 1);
}

/* Address 0 makes it undefined. Returns its index. */
static inline uint32_t elf_symbol(struct test_elf *elf, enum part table, const char *name,
                                  uint64_t address, uint64_t size, unsigned kind)
{
    if (!elf->sizes[table])
        elf->sizes[table] = elf->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);

    uint32_t name_at = elf_string(elf, name);
    uint16_t section = address ? (address - LOAD_BIAS) / PART_SIZE : SHN_UNDEF;
    uint8_t visibility = kind & HIDDEN ? STV_HIDDEN : STV_DEFAULT;
    Elf32_Sym narrow = {name_at, address, size, (uint8_t)kind, visibility, section};
    Elf64_Sym wide = {name_at, (uint8_t)kind, visibility, section, address, size};
    if (elf->is_32_bit)
        elf_append(elf, table, &narrow, sizeof(narrow));
    else
        elf_append(elf, table, &wide, sizeof(wide));

    if (table == PART_DYNSYM) {
        uint16_t version = kind & OLD_VERSION ? 0x8002 : 3;
        elf->sizes[PART_VERSIONS] = MAX(elf->sizes[PART_VERSIONS], sizeof(version));
        elf_append(elf, PART_VERSIONS, &version, sizeof(version));
    }
    return ++elf->symbol_counts[table];
}

#define elf_code(elf, address, code) \
    memcpy((elf)->image + ((address)-LOAD_BIAS), code, sizeof(code) - 1)

/* Writes the operand with which an instruction that ends at `end` refers to `target`. */
static inline void elf_refer(struct test_elf *elf, uint64_t end, uint64_t target)
{
    uint32_t distance = target - end;
    memcpy(elf->image + (end - LOAD_BIAS - sizeof(distance)), &distance, sizeof(distance));
}

static inline void elf_relocation(struct test_elf *elf, enum part part, uint64_t slot,
                                  uint32_t type, uint32_t symbol, uint64_t addend)
{
    elf_word(elf, part, slot);
    elf_word(elf, part, elf->is_32_bit ? ELF32_R_INFO(symbol, type) : ELF64_R_INFO(symbol, type));
    if (!elf->is_32_bit)
        elf_word(elf, part, addend);
}

static inline void elf_fde(struct test_elf *elf, uint64_t address, uint32_t size)
{
    /* "zR", with 4-byte relative addresses; the CFA is rsp + 8. */
    static const char cie[] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0";
    if (!elf->sizes[PART_EH_FRAME])
        elf_append(elf, PART_EH_FRAME, cie, sizeof(cie) - 1);

    uint32_t at = elf->sizes[PART_EH_FRAME];
    uint32_t fde[] = {16, at + 4, address - (part_address(PART_EH_FRAME) + at + 8), size, 0};
    elf_append(elf, PART_EH_FRAME, fde, sizeof(fde));
}

static inline void elf_write_hash(struct test_elf *elf)
{
    uint32_t count = elf->symbol_counts[PART_DYNSYM];
    if (!elf->has_gnu_hash) {
        elf_append(elf, PART_HASH, (uint32_t[]){1, count + 1}, 8);
        return;
    }
    elf_append(elf, PART_HASH, (uint32_t[]){1, 1, 1, 0}, 16);
    elf_word(elf, PART_HASH, UINT64_MAX);
    elf_append(elf, PART_HASH, &(uint32_t){1}, 4);
    for (uint32_t i = 1; i <= count; i++)
        elf_append(elf, PART_HASH, &(uint32_t){i == count}, 4);
}

static inline void elf_write_dynamic(struct test_elf *elf)
{
    const uint64_t entries[][2] = {
        {DT_SONAME, elf_string(elf, elf->soname ? elf->soname : "libtest.so")},
        {DT_SYMTAB, part_address(PART_DYNSYM)},
        {DT_STRTAB, part_address(PART_STRINGS)},
        {DT_VERSYM, part_address(PART_VERSIONS)},
        {elf->has_gnu_hash ? DT_GNU_HASH : DT_HASH, part_address(PART_HASH)},
        {DT_PLTGOT, GOT},
        {DT_PLTREL, elf->is_32_bit ? DT_REL : DT_RELA},
        {DT_JMPREL, part_address(PART_LAZY_RELOCATIONS)},
        {DT_PLTRELSZ, elf->sizes[PART_LAZY_RELOCATIONS]},
        {elf->is_32_bit ? DT_REL : DT_RELA, part_address(PART_RELOCATIONS)},
        {elf->is_32_bit ? DT_RELSZ : DT_RELASZ, elf->sizes[PART_RELOCATIONS]},
        {DT_NULL, 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
        elf_word(elf, PART_DYNAMIC, entries[i][0]);
        elf_word(elf, PART_DYNAMIC, entries[i][1]);
    }
    elf_write_hash(elf);
}

static inline void elf_write_section(struct test_elf *elf, enum part part, const char *name,
                                     uint32_t type, uint64_t flags)
{
    uint32_t size = flags & SHF_EXECINSTR || type == SHT_STRTAB ? PART_SIZE : elf->sizes[part];
    elf_append(elf, 0, (uint32_t[]){elf_string(elf, name), size ? type : SHT_NULL}, 8);
    elf_word(elf, 0, flags);
    elf_word(elf, 0, part_address(part));
    elf_word(elf, 0, (uint64_t)part * PART_SIZE);
    elf_word(elf, 0, size);
    elf_append(elf, 0, (uint32_t[]){PART_STRINGS, 0}, 8);
    elf_word(elf, 0, 1);
    elf_word(elf, 0, elf->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym));
}

static inline void elf_write_sections(struct test_elf *elf)
{
    uint32_t relocations = elf->is_32_bit ? SHT_REL : SHT_RELA;
    elf_write_section(elf, 0, "", SHT_NULL, 0);
    elf_write_section(elf, PART_TEXT, elf->text_section ? elf->text_section : ".text", SHT_PROGBITS,
                      SHF_ALLOC | SHF_EXECINSTR);
    elf_write_section(elf, PART_PLT, ".plt", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR);
    elf_write_section(elf, PART_SYMTAB, ".symtab", SHT_SYMTAB, 0);
    elf_write_section(elf, PART_DYNSYM, ".dynsym", SHT_DYNSYM, SHF_ALLOC);
    elf_write_section(elf, PART_STRINGS, ".strtab", SHT_STRTAB, SHF_ALLOC);
    elf_write_section(elf, PART_VERSIONS, ".gnu.version", SHT_GNU_versym, SHF_ALLOC);
    elf_write_section(elf, PART_HASH, ".hash", SHT_HASH, SHF_ALLOC);
    elf_write_section(elf, PART_LAZY_RELOCATIONS, ".rela.plt", relocations, SHF_ALLOC);
    elf_write_section(elf, PART_RELOCATIONS, ".rela.dyn", relocations, SHF_ALLOC);
    elf_write_section(elf, PART_EH_FRAME, ".eh_frame", SHT_PROGBITS, SHF_ALLOC);
    elf_write_section(elf, PART_DYNAMIC, ".dynamic", SHT_DYNAMIC, SHF_ALLOC);
}

static inline void elf_write_segment(struct test_elf *elf, uint32_t type, uint32_t offset,
                                     uint32_t size)
{
    uint32_t address = LOAD_BIAS + offset;
    Elf32_Phdr narrow = {type, offset, address, address, size, size, PF_R | PF_X, 1};
    Elf64_Phdr wide = {type, PF_R | PF_X, offset, address, address, size, size, 1};
    if (elf->is_32_bit)
        elf_append(elf, 0, &narrow, sizeof(narrow));
    else
        elf_append(elf, 0, &wide, sizeof(wide));
}

/* Call it once, last. The headers share the file's first part. */
static inline struct bytes elf_finish(struct test_elf *elf)
{
    bool narrow = elf->is_32_bit;
    uint16_t header = narrow ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    uint16_t segment = narrow ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr);
    uint16_t section = narrow ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr);
    uint8_t ident[EI_NIDENT] = {0x7f, 'E', 'L', 'F', narrow ? ELFCLASS32 : ELFCLASS64, 1, 1};
    if (!elf->is_static)
        elf_write_dynamic(elf);

    elf_append(elf, 0, ident, sizeof(ident));
    elf_append(elf, 0, (uint16_t[]){ET_DYN, narrow ? EM_386 : EM_X86_64, EV_CURRENT, 0}, 8);
    elf_word(elf, 0, TEXT);
    elf_word(elf, 0, header);
    elf_word(elf, 0, elf->lacks_sections ? 0 : header + 2 * segment);
    elf_append(elf, 0, (uint16_t[]){0, 0, header, segment, 2, section, PART_COUNT, PART_STRINGS},
               16);

    elf_write_segment(elf, PT_LOAD, 0, sizeof(elf->image));
    elf_write_segment(elf, elf->is_static ? PT_NULL : PT_DYNAMIC, PART_DYNAMIC * PART_SIZE,
                      PART_SIZE);
    elf_write_sections(elf);
    return (struct bytes){elf->image, sizeof(elf->image)};
}
