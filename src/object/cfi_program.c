#include "object/cfi_program.h"

#include <dwarf.h>

#include "base/memory.h"

enum {
    PRIMARY_MASK = 0xc0,
    OPERAND_MASK = 0x3f,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    MAX_CIE_BYTES = 1024,
    MAX_FDE_BYTES = 1 << 20, /* it is replayed for each of its pages */
};

static struct unwind_location from_register(uint64_t number, int64_t offset)
{
    return (struct unwind_location){
        .kind = UNWIND_IS_REGISTER, .number = MIN(number, UINT8_MAX), .offset = offset};
}

static void set(struct cfi_program *program, uint64_t number, struct unwind_location location)
{
    if (number == program->fde->cie.return_register && number != UNWIND_REGISTER_PC) {
        if (location.kind == UNWIND_SAME)
            location = from_register(number, 0);
        number = UNWIND_REGISTER_PC;
    }
    if (number < UNWIND_REGISTER_COUNT)
        program->row.registers[number] = location;
}

static void restore(struct cfi_program *program, uint64_t number)
{
    if (number == program->fde->cie.return_register)
        number = UNWIND_REGISTER_PC;
    if (number < UNWIND_REGISTER_COUNT)
        program->row.registers[number] = program->initial.registers[number];
}

static int64_t scaled(const struct cfi_program *program, uint64_t factor)
{
    return (int64_t)(factor * (uint64_t)program->fde->cie.data_alignment);
}

static struct unwind_location from_cfa(uint8_t kind, int64_t offset)
{
    return (struct unwind_location){.kind = kind, .offset = offset};
}

static struct unwind_location read_expression(struct cursor *cursor, uint8_t kind)
{
    struct bytes bytes = cursor_bytes(cursor, cursor_uleb(cursor));
    if (bytes.size > UINT16_MAX)
        cursor_fail(cursor);
    return (struct unwind_location){
        .kind = kind, .expression = bytes.data, .expression_size = bytes.size};
}

/* The instructions whose first operand is the register that they describe. */
static bool describe_register(struct cfi_program *program, uint8_t code)
{
    struct cursor *cursor = &program->cursor;
    uint64_t number = cursor_uleb(cursor);
    struct unwind_location location = {.kind = UNWIND_SAME};

    switch (code) {
    case DW_CFA_restore_extended:
        restore(program, number);
        return true;
    case DW_CFA_same_value:
        break;
    case DW_CFA_undefined:
        location.kind = UNWIND_UNDEFINED;
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        location = from_cfa(UNWIND_AT_OFFSET,
                            scaled(program, cursor_leb(cursor, code == DW_CFA_offset_extended_sf)));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        location = from_cfa(UNWIND_AT_OFFSET, scaled(program, -cursor_uleb(cursor)));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        location = from_cfa(UNWIND_IS_OFFSET,
                            scaled(program, cursor_leb(cursor, code == DW_CFA_val_offset_sf)));
        break;
    case DW_CFA_register:
        location = from_register(cursor_uleb(cursor), 0);
        break;
    case DW_CFA_expression:
        location = read_expression(cursor, UNWIND_AT_EXPRESSION);
        break;
    case DW_CFA_val_expression:
        location = read_expression(cursor, UNWIND_IS_EXPRESSION);
        break;
    default:
        return false;
    }
    set(program, number, location);
    return true;
}

static bool describe_cfa(struct cfi_program *program, uint8_t code)
{
    struct cursor *cursor = &program->cursor;
    struct unwind_location *cfa = &program->row.cfa;
    /* Assemblers accept a new register after an expression, and then mean the last offset. */
    int64_t offset = cfa->kind == UNWIND_IS_REGISTER ? cfa->offset : program->initial.cfa.offset;
    uint64_t number = cfa->number;

    switch (code) {
    case DW_CFA_def_cfa_expression:
        *cfa = read_expression(cursor, UNWIND_IS_EXPRESSION);
        cfa->number = number;
        return true;
    case DW_CFA_def_cfa:
        number = cursor_uleb(cursor);
        offset = (int64_t)cursor_uleb(cursor);
        break;
    case DW_CFA_def_cfa_sf:
        number = cursor_uleb(cursor);
        offset = scaled(program, cursor_sleb(cursor));
        break;
    case DW_CFA_def_cfa_register:
        number = cursor_uleb(cursor);
        break;
    case DW_CFA_def_cfa_offset:
        offset = (int64_t)cursor_uleb(cursor);
        break;
    case DW_CFA_def_cfa_offset_sf:
        offset = scaled(program, cursor_sleb(cursor));
        break;
    default:
        return false;
    }
    *cfa = from_register(number, offset);
    return true;
}

/* Returns by how many code units the instruction ends the row; 0 if it only changes the row. */
static uint64_t execute(struct cfi_program *program)
{
    struct cursor *cursor = &program->cursor;
    uint8_t code = cursor_u8(cursor);

    switch (code & PRIMARY_MASK ? code & PRIMARY_MASK : code) {
    case DW_CFA_advance_loc:
        return code & OPERAND_MASK;
    case DW_CFA_advance_loc1:
        return cursor_u8(cursor);
    case DW_CFA_advance_loc2:
        return cursor_u16(cursor);
    case DW_CFA_advance_loc4:
        return cursor_u32(cursor);
    case DW_CFA_set_loc:
        return (cfi_entry_pointer(program->section, cursor, program->fde->cie.pointer_encoding) -
                program->start) /
               MAX(program->fde->cie.code_alignment, 1);
    case DW_CFA_offset:
        set(program, code & OPERAND_MASK,
            from_cfa(UNWIND_AT_OFFSET, scaled(program, cursor_uleb(cursor))));
        break;
    case DW_CFA_restore:
        restore(program, code & OPERAND_MASK);
        break;
    case DW_CFA_remember_state:
        if (program->remembered_count < CFI_MAX_REMEMBERED_ROWS)
            program->remembered[program->remembered_count++] = program->row;
        else
            cursor_fail(cursor);
        break;
    case DW_CFA_restore_state:
        if (program->remembered_count)
            program->row = program->remembered[--program->remembered_count];
        else
            cursor_fail(cursor);
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(cursor);
        break;
    case DW_CFA_AARCH64_negate_ra_state: /* every return address is stripped, signed or not */
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
    case DW_CFA_nop:
        break;
    default:
        if (!describe_cfa(program, code) && !describe_register(program, code))
            cursor_fail(cursor);
    }
    return 0;
}

void cfi_program_start(struct cfi_program *program, const struct cfi_section *section,
                       const struct fde *fde)
{
    program->section = section;
    program->fde = fde;
    program->start = program->end = fde->start;
    program->remembered_count = 0;
    program->row = (struct unwind_row){.is_signal_frame = fde->cie.is_signal_frame};
    set(program, fde->cie.return_register, (struct unwind_location){.kind = UNWIND_SAME});
    program->initial = program->row;

    program->cursor = cursor_over(fde->cie.program);
    if (fde->cie.program.size > MAX_CIE_BYTES || fde->program.size > MAX_FDE_BYTES)
        cursor_fail(&program->cursor);
    while (cursor_left(&program->cursor))
        execute(program);

    program->initial = program->row;
    if (!program->cursor.failed)
        program->cursor = cursor_over(fde->program);
}

bool cfi_program_next(struct cfi_program *program)
{
    program->start = program->end;
    if (program->start >= program->fde->end)
        return false;

    uint64_t advance = 0;
    while (!advance && cursor_left(&program->cursor))
        advance = execute(program) * program->fde->cie.code_alignment;

    uint64_t left = program->fde->end - program->start;
    program->end = program->start + (advance ? MIN(advance, left) : left);
    return !program->cursor.failed;
}
