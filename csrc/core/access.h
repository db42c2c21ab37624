// What an operation's accesses mean for order and for failure. Private to core/op.c.
#pragma once

#include "core/op.h"

// Adds edges from the unfinished operations that conflict with `op`, and enters its accesses.
void hx_accesses_enter(hx_op *op);
void hx_accesses_leave(hx_op *op);

// The failure that has spoilt something that `op` reads, or NULL. Not retained.
hx_error *hx_accesses_failure(const hx_op *op);
// Whether `op` copies an array's range from one block to another, and only a part of it is spoilt.
bool hx_accesses_can_carry(const hx_op *op);

// Marks what `op` was to write with its failure, or clears older failures there.
void hx_accesses_record(const hx_op *op);
