/* What a check has to go by. Each check runs in a process of its own, which is ended if it shows no
 * sign of life in time: drivers, file systems and compilers can all hang. */
#pragma once

#include "cmd/slipway/doctor/finding.h"
#include "config/config.h"
#include "wire/message.h"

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
} exam;

typedef void exam_check(const exam *self);
exam_check check_cluster, check_nodes, check_containment, check_meters, check_gpus, check_libraries,
	check_mpi;

/* Blocks the signals that exam_run waits for. */
void exam_start(void);
/* Returns 0, or the signal that has interrupted it. */
int exam_run(const exam *given, const char *name, exam_check *check);
/* For a check: gives it the whole timeout again. */
void exam_renew(const exam *self);

/* A program that a check runs, with the commands of this installation first on its PATH. */
typedef struct {
	pid_t pid;
	int output_fd;
	int64_t deadline_us;

	int status; /* as a shell reports it; -1 if it took too long */
	char *output;
} errand;

errand errand_start(const exam *self, const char *const *argv);
void errand_finish(const exam *self, errand *started);
errand errand_run(const exam *self, const char *const *argv);
/* Why it has failed, in a line. It lives in the exam's pool, as the output does. */
const char *errand_complaint(const exam *self, const errand *ended);

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The names, which are sorted for it, as a host list in the exam's pool. */
const char *exam_fold(const exam *self, GPtrArray *names);

/* nodes.c, on a node for `check_nodes`: prints what it cannot reach. */
bool nodes_dial_as_task(const exam *self);
