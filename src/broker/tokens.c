#include "broker/tokens.h"

#include <bpf/bpf.h>

#include "bpf/abi.h"

void tokens_deinit(struct tokens *tokens)
{
    table_deinit(&tokens->numbers);
    vector_deinit(&tokens->addresses);
}

uint64_t tokens_give(struct tokens *tokens, uint64_t address)
{
    uint32_t number = table_get(&tokens->numbers, address);
    if (!number && tokens->addresses.count < BPF_MAX_TOKENS) {
        number = BPF_MAX_TOKENS + tokens->addresses.count;
        vector_push(&tokens->addresses, address);
        table_set(&tokens->numbers, address, number);
    }
    return bpf_token(number);
}

uint64_t tokens_address(const struct tokens *tokens, int map_fd, uint32_t number)
{
    if (number >= BPF_MAX_TOKENS) {
        size_t index = number - BPF_MAX_TOKENS;
        return index < tokens->addresses.count ? tokens->addresses.items[index] : 0;
    }
    uint64_t address = 0;
    return number && !bpf_map_lookup_elem(map_fd, &number, &address) ? address : 0;
}
