/* The spawner: forks a shepherd for each request of its agent. */
#pragma once

/* Returns when the agent and all shepherds are gone. */
int spawner_run(int agent_socket);
