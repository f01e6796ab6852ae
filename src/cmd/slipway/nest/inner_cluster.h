/* The nested cluster's own side: its folder, its config and its controller. */
#pragma once

#include "cmd/slipway/cluster/keeper.h"
#include "cmd/slipway/nest/agent_step.h"
#include "wire/message.h"

/* Takes the folder for this allocation alone. Returns the lock's descriptor, or -1. */
int inner_cluster_lock(const keeper_plan *plan, GError **error);

/* Starts the controller with the nodes that the agent step has offered, and sends those their
 * tokens. No job runs beyond `end_us`. */
bool inner_cluster_start(const keeper_plan *plan, const site *where, agent_step *agents,
			 int64_t end_us, GError **error);

/* 0 if it is not running. */
pid_t inner_cluster_controller(const char *dir);
bool inner_cluster_restart_controller(const char *dir, GError **error);
void inner_cluster_stop_controller(const char *dir);
/* On standard error. */
void inner_cluster_list_waiting_jobs(const keeper_plan *plan);
