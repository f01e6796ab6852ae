/* Carries bytes between the port that the tasks were told of and the one that libpmix opened later.
 * It admits only this process's own user, by the kernel's word. */
#pragma once

#include <stdint.h>
#include <uv.h>

/* Takes over `listener`, and runs as long as the process. `quit` is called if tasks can no longer
 * be admitted, and does not return. */
void relay_start(uv_loop_t *loop, int listener, uint16_t server_port,
		 void (*quit)(const char *why));
