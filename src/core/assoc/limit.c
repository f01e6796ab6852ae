#include "core/assoc/limit.h"

/* Leaves room for more fixed TRES and scopes. */
#define STRIDE 16U
#define QOS_OFFSET (8 * STRIDE)

/* In the order of the fixed TRES. */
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

void limit_put(limit_set *self, limit_scope scope, tres_id tres, uint64_t most)
{
	tres_add(&self->above[scope], tres, 0);
	self->above[scope].of[tres] = (int64_t)(most + 1);
}

bool limit_any(const limit_set *self, const limit_set *like)
{
	for (limit_scope scope = 0; scope < LIMIT_SCOPES; scope++) {
		for (tres_id tres = 0; tres < self->above[scope].length; tres++) {
			if (self->above[scope].of[tres] &&
			    (!like || tres_get(&like->above[scope], tres)))
				return true;
		}
	}
	return false;
}

job_reason limit_reason(bool of_qos, limit_scope scope, tres_id tres)
{
	return REASON_FIRST_LIMIT + (of_qos ? QOS_OFFSET : 0) + scope * STRIDE +
	       (tres < TRES_FIXED ? tres : TRES_GPU);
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
