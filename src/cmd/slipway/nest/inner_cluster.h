/* The nested cluster's own side: its folder, its config and its controller. */
#pragma once

#include "cmd/slipway/cluster/keeper.h"
#include "cmd/slipway/nest/agent_step.h"
#include "wire/message.h"

/* Takes the folder for this allocation alone. Returns the lock's descriptor, or -1. */
int berth_claim(const keeper_plan *plan, GError **error);

/* Starts the controller with the nodes that the crew has offered, and sends those their tokens.
 * No job runs beyond `end_us`. */
bool berth_open(const keeper_plan *plan, const site *where, crew *hands, int64_t end_us,
		GError **error);

/* 0 if it is not running. */
pid_t berth_controller(const char *dir);
bool berth_restart_controller(const char *dir, GError **error);
void berth_stop_controller(const char *dir);
/* Sends a request, and returns the link on which the answer will come, or -1. */
int berth_ask(const char *dir, const Message *request);
/* On standard error. */
void berth_list_waiting_jobs(const keeper_plan *plan);
