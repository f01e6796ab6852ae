/* What a check has to go by. Each check runs in a process of its own, which is ended if it shows no
 * sign of life in time: drivers, file systems and compilers can all hang. */
#pragma once

#include "config/config.h"
#include "wire/message.h"

/* What the checks have found, printed as it comes. */

typedef enum {
	FINDING_OK,
	FINDING_NOTE,    /* absent or not tried, with no harm known */
	FINDING_WARNING, /* jobs run, with less than they could have */
	FINDING_PROBLEM, /* something does not work */
	FINDING_KINDS,
} finding_kind;

/* `cure` may be NULL. */
void finding(finding_kind kind, const char *cure, const char *format, ...) G_GNUC_PRINTF(3, 4);

typedef struct {
	const char *dir;     /* the cluster's, which need not exist */
	const char *scratch; /* a folder that is removed afterwards */
	uint32_t timeout_s;
	arena *pool;

	/* These are filled in for the check. */
	const config *config;       /* NULL if there is none, or it is not for this user to read */
	const ClusterInfo *cluster; /* NULL unless the controller answers */
	const GError *silence;      /* why it does not; NULL if an earlier check has been told */
	const char *node;           /* one that has its agent in this folder, or NULL */
	energy_config energy;       /* for that node, or else the defaults */
} check_context;

typedef void check_function(const check_context *self);
check_function check_cluster, check_nodes, check_containment, check_meters, check_gpus,
	check_libraries, check_mpi;

/* For a check: gives it the whole timeout again. */
void check_renew_timeout(const check_context *self);

/* A program that a check runs, with the commands of this installation first on its PATH. */
typedef struct {
	pid_t pid;
	int output_fd;
	int64_t deadline_us;

	int status; /* as a shell reports it; -1 if it took too long */
	char *output;
} check_program;

check_program check_program_start(const check_context *self, const char *const *argv);
void check_program_finish(const check_context *self, check_program *started);
check_program check_program_run(const check_context *self, const char *const *argv);
/* Why it has failed, in a line. It lives in the context's pool, as the output does. */
const char *check_program_failure(const check_context *self, const check_program *ended);

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The names, which are sorted for it, as a host list in the context's pool. */
const char *check_hostlist(const check_context *self, GPtrArray *names);

/* On a node for `check_nodes`: prints what it cannot reach. */
bool nodes_dial_as_task(const check_context *self);
