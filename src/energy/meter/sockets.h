/* Which socket each of the host's CPUs is on, and how busy each socket has been. Sockets count in
 * the order of the kernel's numbers for them, as packages do in the ledger. */
#pragma once

#include "wire/message.h"

typedef struct {
	uint32_t count;
	uint32_t *sizes; /* how many of each one's CPUs jobs may have */
	GArray *of_cpu;  /* uint32_t, by the kernel's number; empty if there is one socket */
} meter_sockets;

/* With one package there is nothing to find out, and hwloc is not started. Unless `all_cpus`, jobs
 * may have only the CPUs that this process may. */
meter_sockets *sockets_find(bool several, bool all_cpus);
void sockets_free(meter_sockets *sockets);
/* Replaces host_cpus by counts for each socket. */
void sockets_resolve(const meter_sockets *sockets, MeterResources *resources, arena *pool);
/* From the text of /proc/stat. */
void sockets_busy_us(const meter_sockets *sockets, const char *stat, uint64_t *busy_us);
/* From the file itself. Returns the number of sockets, or 0 if it cannot be read. */
size_t sockets_read_busy_us(const meter_sockets *sockets, uint64_t *busy_us);
