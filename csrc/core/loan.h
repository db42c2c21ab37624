// A block that another thread is reading, as ZeroMQ does to send it without a copy.
#pragma once

#include "core/block.h"

typedef struct hx_loan hx_loan;

// Keeps the block until the loan is returned. NULL if memory is lacking.
hx_loan *hx_block_lend(hx_block *block);
// For any thread.
void hx_loan_return(hx_loan *loan);
// Frees the blocks that are closed and wait only for a loan. A peer can have the data, and count on
// the room, a moment before the loan is back.
void hx_loans_recall(hx_device *device);
