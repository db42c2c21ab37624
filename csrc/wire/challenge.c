#include "wire/challenge.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "wire/protocol.h"

#define MAGIC "hpxcl"

static const char *const role_names[] = {[HX_CLIENT] = "client", [HX_NODE] = "node"};

static unsigned char *nonce_of(hx_challenge *challenge, hx_role role) {
  return role == HX_CLIENT ? challenge->client_nonce : challenge->node_nonce;
}

void hx_write_greeting(hx_writer *writer, hx_challenge *challenge, hx_role role) {
  randombytes_buf(nonce_of(challenge, role), HX_KEY_SIZE);
  hx_write_array(writer, 3);
  hx_write_string(writer, MAGIC);
  hx_write_uint(writer, HX_PROTOCOL_VERSION);
  hx_write_bytes(writer, nonce_of(challenge, role), HX_KEY_SIZE);
}

static uint64_t read_version(hx_reader *reader) {
  char magic[sizeof MAGIC];
  hx_read_array(reader, UCHAR_MAX);
  hx_read_text(reader, magic, sizeof magic);
  hx_read_expect(reader, strcmp(magic, MAGIC) == 0);
  return hx_read_uint(reader);
}

bool hx_is_greeting(hx_bytes text) {
  hx_reader reader = {text.data, text.size, false};
  read_version(&reader);
  return !reader.failed;
}

hx_error *hx_read_greeting(hx_bytes text, hx_challenge *challenge, hx_role role) {
  hx_reader reader = {text.data, text.size, false};
  uint64_t version = read_version(&reader);
  if (!reader.failed && version != HX_PROTOCOL_VERSION)
    return hx_error_new(HX_E_PROTOCOL,
                        "the %s speaks protocol version %" PRIu64 ", and this end version %d",
                        role_names[role], version, HX_PROTOCOL_VERSION);
  hx_bytes nonce = hx_read_bytes(&reader);
  if (nonce.size != HX_KEY_SIZE)
    return hx_error_new(HX_E_PROTOCOL, "it is not an hpxcl %s", role_names[role]);
  memcpy(nonce_of(challenge, role), nonce.data, HX_KEY_SIZE);
  return NULL;
}

// The role is part of it, so that nobody can answer an end with its own proof.
static void prove(unsigned char *proof, const hx_credentials *credentials,
                  const hx_challenge *challenge, hx_role role) {
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, credentials->proof_key, HX_KEY_SIZE);
  crypto_auth_hmacsha256_update(&state, (const unsigned char *)role_names[role],
                                strlen(role_names[role]));
  crypto_auth_hmacsha256_update(&state, challenge->client_nonce, HX_KEY_SIZE);
  crypto_auth_hmacsha256_update(&state, challenge->node_nonce, HX_KEY_SIZE);
  crypto_auth_hmacsha256_final(&state, proof);
}

void hx_write_proof(hx_writer *writer, const hx_credentials *credentials,
                    const hx_challenge *challenge, hx_role role) {
  unsigned char proof[crypto_auth_hmacsha256_BYTES];
  prove(proof, credentials, challenge, role);
  hx_write_bytes(writer, proof, sizeof proof);
}

bool hx_read_proof(hx_reader *reader, const hx_credentials *credentials,
                   const hx_challenge *challenge, hx_role role) {
  unsigned char proof[crypto_auth_hmacsha256_BYTES];
  prove(proof, credentials, challenge, role);
  hx_bytes given = hx_read_bytes(reader);
  return given.size == sizeof proof && sodium_memcmp(given.data, proof, sizeof proof) == 0;
}
