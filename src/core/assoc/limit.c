#include "core/assoc/limit.h"

#include <stddef.h>

/* Leaves room for more measures and spans. */
#define STRIDE 16U
#define QOS_OFFSET (8 * STRIDE)

/* In the order of limit_measure. */
static const char *const association_reasons[SPAN_COUNT][MEASURE_COUNT] = {
	[SPAN_GROUP] = { "AssocGrpJobsLimit", "AssocGrpSubmitJobsLimit", "AssocGrpCpuLimit",
			 "AssocGrpMemLimit", "AssocGrpNodeLimit", "AssocGrpGRES" },
	[SPAN_JOB] = { NULL, NULL, "AssocMaxCpuPerJobLimit", "AssocMaxMemPerJob",
		       "AssocMaxNodePerJobLimit", "AssocMaxGRESPerJob",
		       "AssocMaxWallDurationPerJobLimit" },
	[SPAN_USER] = { "AssocMaxJobsLimit", "AssocMaxSubmitJobLimit" },
};

static const char *const qos_reasons[SPAN_COUNT][MEASURE_COUNT] = {
	[SPAN_GROUP] = { "QOSGrpJobsLimit", "QOSGrpSubmitJobsLimit", "QOSGrpCpuLimit",
			 "QOSGrpMemLimit", "QOSGrpNodeLimit", "QOSGrpGRES" },
	[SPAN_JOB] = { NULL, NULL, "QOSMaxCpuPerJobLimit", "QOSMaxMemoryPerJob",
		       "QOSMaxNodePerJobLimit", "QOSMaxGRESPerJob",
		       "QOSMaxWallDurationPerJobLimit" },
	[SPAN_USER] = { "QOSMaxJobsPerUserLimit", "QOSMaxSubmitJobPerUserLimit",
			"QOSMaxCpuPerUserLimit", "QOSMaxMemoryPerUser", "QOSMaxNodePerUserLimit",
			"QOSMaxGRESPerUser" },
	[SPAN_ACCOUNT] = { "MaxJobsPerAccount", "MaxSubmitJobsPerAccount", "MaxCpuPerAccount",
			   "MaxMemoryPerAccount", "MaxNodePerAccount", "MaxGRESPerAccount" },
};

job_reason limit_reason(bool of_qos, limit_span span, limit_measure measure)
{
	return REASON_FIRST_LIMIT + (of_qos ? QOS_OFFSET : 0) + span * STRIDE + measure;
}

const char *limit_reason_name(uint32_t reason)
{
	uint32_t place = reason - REASON_FIRST_LIMIT;
	uint32_t span = place % QOS_OFFSET / STRIDE;
	uint32_t measure = place % STRIDE;
	if (place >= 2 * QOS_OFFSET || span >= SPAN_COUNT || measure >= MEASURE_COUNT)
		return NULL;
	return (place < QOS_OFFSET ? association_reasons : qos_reasons)[span][measure];
}
