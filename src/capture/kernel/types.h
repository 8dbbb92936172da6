/*
 * The few kernel types that BPF programs are relocated against. Given all of the kernel's, libbpf
 * spends half of hotwick's start on reading and searching them.
 */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"

struct btf;

/*
 * Writes BTF with the types of `whole` that have one of `names`, and all that they hold by value.
 * Pointers point to void and ids change, so it serves no relocation of a type's kernel id.
 * False if `whole` is malformed or has a kind of type that is not known here.
 */
bool kernel_types_extract(struct bytes whole, const struct intern *names, struct buffer *extract);

/* The same from a file, for the types that `program` declares. Returns a file in memory, or -1. */
int kernel_types_open(const char *path, const struct btf *program);
