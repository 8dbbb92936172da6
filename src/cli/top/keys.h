/* Turns the bytes that a terminal sends into keys. */
#pragma once

#include "base/buffer.h"

/* Any other key is its byte. */
enum key {
    KEY_NONE = 0,
    KEY_TAB = '\t',
    KEY_ENTER = '\n',
    KEY_ERASE_LINE = 'U' - '@',
    KEY_ESCAPE = 0x1b,
    KEY_BACKSPACE = 0x7f,
    KEY_UP = 0x100,
    KEY_DOWN,
    KEY_LEFT,
    KEY_RIGHT,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_HOME,
    KEY_END,
};

/* Removes the next key from `input`. An unfinished escape sequence stays there, as KEY_NONE. */
int keys_take(struct buffer *input);
