/* The bounds on input. docs/limits.md lists them for users. */
#pragma once

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#define FRAME_MAX_BYTES (64 * MIB)
#define SCRIPT_MAX_BYTES (16 * MIB)
#define ENVIRONMENT_MAX_BYTES (8 * MIB)
#define JOB_SPEC_MAX_BYTES (2 * MIB) /* name, paths, arguments and the like, together */
#define JOB_NAME_MAX_BYTES KIB       /* also of a step, an account and the like */
#define TEXT_MAX_BYTES (64 * KIB)    /* a path, a comment, a constraint */
#define REQUEST_MAX_BYTES (16 * MIB) /* without a script and an environment */
#define REQUEST_ID_MAX_BYTES 64
#define PAGE_BYTES MIB                       /* of a listing, and one record more */
#define USER_IN_FLIGHT_MAX_BYTES (128 * MIB) /* in one daemon */
#define SCRIPT_CACHE_MAX_BYTES                                                                     \
	(16 * MIB) /* scripts and environments of jobs that have just ended */
#define MAIL_MAX_WAITING 10000U
#define NOTICE_MAX_BYTES (4 * KIB)
#define CONFIG_MAX_BYTES (16 * MIB)
#define HOSTLIST_MAX_NAMES 1000000U
#define NODE_NAME_MAX_BYTES 64U
#define CLUSTER_MAX_NODES 65536U
#define NODE_MAX_CPUS 8192U
#define NODE_MAX_GPUS 1024U
#define NODE_MAX_TASKS 4096U /* in one step */
#define JOB_MAX_TASKS 4000000U
#define JOB_MAX_GPUS 67108864U /* NODE_MAX_GPUS on each of CLUSTER_MAX_NODES */
#define JOB_MAX_NICE 2147483645
#define SIGNAL_MAX_LEAD_S 65535
#define STEP_MAX_PORTS 65535
#define JOB_MAX_COMPONENTS 128U
#define DEPENDENCY_MAX_CONDITIONS 100000U
#define QUEUE_MAX_JOBS 1000000U
#define FOLLOW_MAX_NAMED 1000U /* failed or stuck jobs that `slipway wait` names */
