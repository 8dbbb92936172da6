/* The smallest library around some bytes: one executable segment, with offset equal to address. */
#pragma once

#include <elf.h>

#include "object/object.h"
#include "tests/unit/unit.h"
#include "unwind/rule.h"

enum {
    CODE_AT = 0x200
};

#define BYTES(...) \
    ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

#ifdef __aarch64__
/* The bytes of some assembly, which is never run. */
#define ASSEMBLED(text)                                                                            \
    ({                                                                                             \
        const uint8_t *start_;                                                                     \
        const uint8_t *end_;                                                                       \
        __asm__(".arch armv8.5-a+sve; adr %0, 8f; adr %1, 9f; b 9f; 8: " text "; 9: .arch armv8-a" \
                : "=r"(start_), "=r"(end_));                                                       \
        (struct bytes){start_, end_ - start_};                                                     \
    })
#endif

/* With `is_cfi`, the bytes are an .eh_frame_hdr and what follows it. */
static inline struct object *code_image(struct bytes content, bool is_cfi)
{
    size_t size = CODE_AT + content.size;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = UNWIND_HAS_LINK_REGISTER ? EM_AARCH64 : EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(header),
        .e_ehsize = sizeof(header),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1 + is_cfi};
    Elf64_Phdr segments[] = {
        {.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = size, .p_memsz = size},
        {.p_type = PT_GNU_EH_FRAME,
         .p_offset = CODE_AT,
         .p_vaddr = CODE_AT,
         .p_filesz = content.size},
    };

    AUTO_FREE uint8_t *image = xcalloc(1, size);
    memcpy(image, &header, sizeof(header));
    memcpy(image + sizeof(header), segments, sizeof(segments));
    memcpy(image + CODE_AT, content.data, content.size);

    struct object *object = NULL;
    assert_ok(object_open_memory((struct bytes){image, size}, "image", &object));
    return object;
}
