/* The port rendezvous of MPICH1's ch_p4 device, which srun serves.
 *
 * The first node's task opens a TCP listener and announces its port in one UDP datagram: an int in
 * host byte order, with no reply and no retry. Every other node's task connects by TCP, writes
 * "GET" and a NUL, and is given the same four bytes. */
#pragma once

#include <uv.h>

#include "base/error.h"

/* Connections whose request is incomplete. One more displaces the oldest. */
#define P4_MAX_CALLERS 256

typedef struct p4_rendezvous p4_rendezvous;

/* It listens at the address `own_host`. `first_node` is an address or a name, and `user` is the
 * job's. */
p4_rendezvous *p4_rendezvous_open(uv_loop_t *loop, const char *own_host, const char *first_node,
				  uid_t user, GError **error);
void p4_rendezvous_free(p4_rendezvous *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(p4_rendezvous, p4_rendezvous_free)

uint16_t p4_rendezvous_udp_port(const p4_rendezvous *self);
uint16_t p4_rendezvous_tcp_port(const p4_rendezvous *self);

/* For when the first node's task has ended. If it announced nothing, requests fail from now on, and
 * so do those that wait. */
void p4_rendezvous_expect_no_more(p4_rendezvous *self);
