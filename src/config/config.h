/* A cluster's settings, read from a file in slurm.conf syntax. */
#pragma once

#include "base/error.h"
#include "config/accounting.h"
#include "config/containment.h"
#include "config/energy.h"
#include "config/gres_conf.h"
#include "config/lines.h"
#include "config/network.h"
#include "config/scheduling.h"
#include "config/sharing.h"

typedef struct {
	char *name;
	/* 0 where nothing is declared: then the node has what its agent finds on the host. The
	 * three counts are all 0, or else cpus is a multiple of sockets * threads_per_core. */
	uint32_t cpus, sockets, threads_per_core;
	uint64_t memory_mb;
	gres_config gres;
	uint32_t weight;
	char **features;    /* never NULL */
	char *drain_reason; /* NULL unless the config takes it out of service */
	bool remote;        /* its agent joins from another host */
	bool shares_host;   /* with other nodes, which all are the controller's */
	bool is_virtual;    /* so the host's own CPUs and GPUs are not for it to hand out */
} node_config;

typedef struct {
	char *name;
	GArray *nodes;                 /* uint32_t places in config.nodes, rising */
	bool is_default;               /* true of exactly one, if there is any */
	bool up;                       /* its jobs start */
	bool closed;                   /* it takes no new ones */
	uint32_t min_nodes, max_nodes; /* of a job; 0 is no limit */
	int64_t max_time_s;            /* or DURATION_UNLIMITED */
	int64_t default_time_s;        /* 0 is max_time_s */
	uint64_t default_memory_per_cpu_mb, default_memory_per_node_mb; /* both 0: the cluster's */
	partition_terms terms;
	char *lacking_node; /* one that a run-time change names, and that is not there; or NULL */
} partition_config;

typedef struct {
	char *cluster_name;    /* ClusterName */
	GPtrArray *nodes;      /* node_config, in the file's order; at least one */
	GPtrArray *partitions; /* partition_config; none only if all have been deleted */
	GHashTable *nodes_by_name;
	network_config network;
	sharing_config sharing;

	uint64_t default_memory_per_cpu_mb;  /* DefMemPerCPU; 0 is none */
	uint64_t default_memory_per_node_mb; /* DefMemPerNode; 0 is none */
	uint32_t first_job_id;               /* FirstJobId */
	uint32_t max_job_count;              /* MaxJobCount: jobs that have not ended */
	uint32_t min_job_age_s;  /* MinJobAge: how long squeue still knows a job that has ended */
	bool job_requeue;        /* JobRequeue */
	uint32_t kill_wait_s;    /* KillWait: from SIGTERM to SIGKILL */
	uint32_t node_timeout_s; /* SlurmdTimeout: how long jobs wait for an absent agent */
	bool restart_agents;     /* RestartAgents */
	uint32_t client_grace_s; /* ClientGrace: how long a client has to reattach */
	uint32_t tree_width;     /* TreeWidth */
	uint32_t first_port, last_port; /* MpiParams=ports=FIRST-LAST; 0 is none */

	/* Absolute paths, or NULL. */
	char *prolog, *epilog;                       /* Prolog, Epilog */
	char *controller_prolog, *controller_epilog; /* PrologSlurmctld, EpilogSlurmctld */
	uint32_t hook_timeout_s;                     /* PrologEpilogTimeout */

	char *mail_program, *mail_domain; /* MailProg, MailDomain; or NULL */
	uint32_t max_array_size;          /* MaxArraySize */
	bool kill_invalid_depend;         /* DependencyParameters=kill_invalid_depend */
	char *reconfig_flags;             /* ReconfigFlags, which changes.c acts on; or NULL */
	int64_t purge_job_after_s;        /* PurgeJobAfter; 0 keeps history for ever */

	accounting_config accounting;
	scheduling_config scheduling;
	energy_config energy;
	containment_config containment;
} config;

/* Errors name the file and the line. A later line wins, also for a node or a partition.
 * config_load also reads the dynamic nodes that a controller has put beside the file. */
config *config_load(const char *path, GError **error);
config *config_from_lines(const config_lines *list, GError **error);
/* The same, after adding `text` to the list. */
config *config_from_text(config_lines *list, const char *origin, const char *text, GError **error);
void config_free(config *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(config, config_free)

/* A line of text for each key that Slurm knows and that has no effect here, with its origin. */
GPtrArray *config_find_idle_keys(const config_lines *list);

/* Whether any line declares a node. */
bool config_declares_nodes(const config_lines *list);
/* Names of nodes, partitions and clusters go into paths, socket names and host lists. */
bool config_check_name(const char *name, GError **error);

/* sharing.c: on some node. The joined hosts of a shared cluster have hooks of their own. */
bool config_may_have_prolog(const config *settings);
bool config_may_have_epilog(const config *settings);

/* NULL if there is no such one. */
const node_config *config_find_node(const config *settings, const char *name);
const partition_config *config_find_partition(const config *settings, const char *name);
/* A text that changes with anything from which the node's agent works out its hardware. */
char *config_describe_hardware(const node_config *node);

/* Each setting but nodes and partitions, as `scontrol show config` prints it: "MinJobAge",
 * "300 sec". */
void config_list(const config *settings,
		 void (*visit)(const char *key, const char *value, void *context), void *context);
