// How the two ends of a connection show each other that they hold the key, without sending it.
#pragma once

#include "wire/key.h"

// Each end contributes a nonce, so that no proof is any use on another connection.
typedef struct hx_challenge {
  unsigned char client_nonce[HX_KEY_SIZE], node_nonce[HX_KEY_SIZE];
} hx_challenge;

typedef enum { HX_CLIENT, HX_NODE } hx_role;

// Draws that end's nonce, and writes the first message of a connection.
void hx_write_greeting(hx_writer *writer, hx_challenge *challenge, hx_role role);
// Whether the text begins as a greeting of any version does.
bool hx_is_greeting(hx_bytes text);
// Takes the nonce from the greeting of that end. Fails on another version or another protocol.
hx_error *hx_read_greeting(hx_bytes text, hx_challenge *challenge, hx_role role);

void hx_write_proof(hx_writer *writer, const hx_credentials *credentials,
                    const hx_challenge *challenge, hx_role role);
// Whether that end holds the key.
bool hx_read_proof(hx_reader *reader, const hx_credentials *credentials,
                   const hx_challenge *challenge, hx_role role);
