#include "core/assoc/limit.h"

#include <stddef.h>

/* Leaves room for more measures and scopes. */
#define STRIDE 16U
#define QOS_OFFSET (8 * STRIDE)

/* In the order of tres_id. */
static const char *const association_reasons[LIMIT_SCOPES][TRES_FIXED] = {
	[LIMIT_GROUP] = { "AssocGrpJobsLimit", "AssocGrpSubmitJobsLimit", "AssocGrpCpuLimit",
			  "AssocGrpMemLimit", "AssocGrpNodeLimit", "AssocGrpGRES" },
	[LIMIT_PER_JOB] = { NULL, NULL, "AssocMaxCpuPerJobLimit", "AssocMaxMemPerJob",
			    "AssocMaxNodePerJobLimit", "AssocMaxGRESPerJob",
			    "AssocMaxWallDurationPerJobLimit" },
	[LIMIT_PER_USER] = { "AssocMaxJobsLimit", "AssocMaxSubmitJobLimit" },
};

static const char *const qos_reasons[LIMIT_SCOPES][TRES_FIXED] = {
	[LIMIT_GROUP] = { "QOSGrpJobsLimit", "QOSGrpSubmitJobsLimit", "QOSGrpCpuLimit",
			  "QOSGrpMemLimit", "QOSGrpNodeLimit", "QOSGrpGRES" },
	[LIMIT_PER_JOB] = { NULL, NULL, "QOSMaxCpuPerJobLimit", "QOSMaxMemoryPerJob",
			    "QOSMaxNodePerJobLimit", "QOSMaxGRESPerJob",
			    "QOSMaxWallDurationPerJobLimit" },
	[LIMIT_PER_USER] = { "QOSMaxJobsPerUserLimit", "QOSMaxSubmitJobPerUserLimit",
			     "QOSMaxCpuPerUserLimit", "QOSMaxMemoryPerUser",
			     "QOSMaxNodePerUserLimit", "QOSMaxGRESPerUser" },
	[LIMIT_PER_ACCOUNT] = { "MaxJobsPerAccount", "MaxSubmitJobsPerAccount", "MaxCpuPerAccount",
				"MaxMemoryPerAccount", "MaxNodePerAccount", "MaxGRESPerAccount" },
};

job_reason limit_reason(bool of_qos, limit_scope scope, tres_id tres)
{
	return REASON_FIRST_LIMIT + (of_qos ? QOS_OFFSET : 0) + scope * STRIDE + tres;
}

const char *limit_reason_name(uint32_t reason)
{
	uint32_t place = reason - REASON_FIRST_LIMIT;
	uint32_t scope = place % QOS_OFFSET / STRIDE;
	uint32_t tres = place % STRIDE;
	if (place >= 2 * QOS_OFFSET || scope >= LIMIT_SCOPES || tres >= TRES_FIXED)
		return NULL;
	return (place < QOS_OFFSET ? association_reasons : qos_reasons)[scope][tres];
}
