/* A cluster's settings, read from a file in slurm.conf syntax. */
#pragma once

#include "config/energy.h"
#include "config/gres_conf.h"
#include "config/sharing.h"

/* What becomes of the records: the export to PostgreSQL, and what energy costs. */

typedef struct {
	char *database;       /* AccountingDatabase: a libpq connection string, or NULL */
	double price_per_kwh; /* EnergyPrice; 0 is none */
	char *currency;       /* EnergyCurrency, or NULL */
	double co2_g_per_kwh; /* EnergyCarbonIntensity; 0 is none */
} accounting_config;

/* In a collector's folder. */
#define COLLECTOR_SOCKET "collector.sock"

/* How a node holds jobs to what they were given. */

typedef enum {
	CONTAINMENT_AUTO,
	CONTAINMENT_CGROUP,
	CONTAINMENT_SAMPLING,
} containment_choice;

typedef struct {
	containment_choice method; /* Containment */
	bool limits_memory;        /* ConstrainRAMSpace */
	uint32_t swap_percent;     /* AllowedSwapSpace: of a job's memory, on top of it */
	uint32_t sample_ms;        /* JobAcctGatherFrequency; 0 is never */
} containment_config;

/* network.c */

typedef enum {
	NESTED_NO,
	NESTED_ONCE,
	NESTED_AGAIN, /* the queue outlives the allocation */
	NESTED_IDLE,  /* such a queue, between allocations */
} nesting;

typedef struct {
	char *listen;            /* Listen: the controller's HOST[:PORT], or NULL */
	bool force_tls;          /* ForceTLS: steps use TLS even on one host */
	uint32_t agent_port;     /* AgentPort: of a joined node; 0 is any */
	nesting nested;          /* Nested */
	uint32_t nested_until_s; /* NestedUntil: a point in time, or 0 */
} network_config;

/* What a node's Remote key has said. */
typedef enum {
	WHERE_UNSAID,
	WHERE_HERE,
	WHERE_REMOTE,
} node_place;

bool network_is_remote(const network_config *settings, const char *node, node_place said);

static inline bool network_uses_tls(const network_config *settings)
{
	return settings->listen || settings->force_tls;
}

/* From SlurmdTimeout: after how many seconds of silence a link to the controller counts as lost. */
uint32_t network_silence_s(uint32_t node_timeout_s);

/* scheduling.c: priority, backfill and accounts. */

typedef enum {
	BACKFILL_ORDER_AUTO,
	BACKFILL_ORDER_URGENCY,
	BACKFILL_ORDER_PRIORITY,
} backfill_choice;

typedef struct {
	unsigned multifactor; /* PriorityType: the weights count */
	uint32_t age_weight, fair_share_weight, size_weight, partition_weight, qos_weight;
	int64_t half_life_s; /* PriorityDecayHalfLife; negative is no decay */
	int64_t max_age_s;   /* PriorityMaxAge */
	bool favor_small;    /* PriorityFavorSmall */
	unsigned backfills;  /* SchedulerType */
	backfill_choice backfill_order;
	uint32_t backfill_depth;                /* BackfillDepth */
	bool enforce_associations, enforce_qos; /* AccountingStorageEnforce */
	const char *licenses;                   /* Licenses; interned, or NULL */
} scheduling_config;

/* Of a partition. The lists have commas between their names, and are interned or NULL. */
typedef struct {
	uint32_t tier, job_factor;
	const char *allow_accounts, *deny_accounts, *allow_qos, *deny_qos;
} partition_terms;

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
