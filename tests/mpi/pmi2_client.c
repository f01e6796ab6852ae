/* A task that speaks PMI-2 through libpmi2, and prints what it learns in one line.
 * With "abort", rank 1 aborts with 7 while the others wait. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(call, #call)

static void check(int status, const char *call)
{
	if (status == PMI2_SUCCESS)
		return;
	fprintf(stderr, "%s gave %d\n", call, status);
	exit(2);
}

/* The value has characters that the wire format must escape or pass over. */
static void exchange(int rank, int size)
{
	char job[PMI2_MAX_VALLEN];
	char key[PMI2_MAX_KEYLEN];
	char value[PMI2_MAX_VALLEN];
	int length = 0;
	CHECK(PMI2_Job_GetId(job, sizeof(job)));
	snprintf(key, sizeof(key), "key-%d", rank);
	snprintf(value, sizeof(value), "from;=%d", rank);
	CHECK(PMI2_KVS_Put(key, value));
	CHECK(PMI2_KVS_Fence());
	snprintf(key, sizeof(key), "key-%d", (rank + 1) % size);
	CHECK(PMI2_KVS_Get(job, PMI2_ID_NULL, key, value, sizeof(value), &length));
	printf(" next=%s", value);
}

/* Each odd rank puts a node attribute, for which the even rank beside it waits. */
static void read_attributes(int rank)
{
	char value[PMI2_MAX_VALLEN];
	int found = 0;
	CHECK(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof(value), &found));
	printf(" mapping=%s", found ? value : "none");
	snprintf(value, sizeof(value), "%d", rank);
	if (rank % 2)
		CHECK(PMI2_Info_PutNodeAttr("odd", value));
	CHECK(PMI2_Info_GetNodeAttr("odd", value, sizeof(value), &found, 1));
	printf(" odd=%s", found ? value : "none");
}

static void use_names(int rank, int size)
{
	char port[PMI2_MAX_VALLEN] = "";
	if (rank == size - 1)
		CHECK(PMI2_Nameserv_publish("ocean", NULL, "pier-7"));
	CHECK(PMI2_KVS_Fence());
	CHECK(PMI2_Nameserv_lookup("ocean", NULL, port, sizeof(port)));
	printf(" ocean=%s", port);
}

int main(int argc, char **argv)
{
	int spawned = 0;
	int size = 0;
	int rank = 0;
	int app = 0;
	CHECK(PMI2_Init(&spawned, &size, &rank, &app));
	if (argc > 1 && !strcmp(argv[1], "abort") && rank == 1) {
		char message[64];
		snprintf(message, sizeof(message), "one of %d gives up", size);
		PMI2_Abort(7, message);
	}
	printf("%d/%d", rank, size);
	exchange(rank, size);
	read_attributes(rank);
	use_names(rank, size);
	printf("\n");
	CHECK(PMI2_Finalize());
	return 0;
}
