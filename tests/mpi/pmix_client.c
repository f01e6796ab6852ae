/* A task that uses parts of PMIx which Open MPI's start-up does not. Its argument names a scene,
 * and it prints "RANK/SIZE" and what happened in one line. */
#include <pmix.h>
#include <stdio.h>

#define CHECK(call) check(call, #call)
#define LARGE_BYTES (1 << 20)

static pmix_proc_t self;
static uint32_t size;

static void check(pmix_status_t status, const char *call)
{
	if (status == PMIX_SUCCESS)
		return;
	fprintf(stderr, "%s gave %s\n", call, PMIx_Error_string(status));
	exit(2);
}

static pmix_proc_t peer(pmix_rank_t rank)
{
	pmix_proc_t proc = self;
	proc.rank = rank;
	return proc;
}

static pmix_value_t *get(pmix_rank_t rank, const char *key)
{
	pmix_proc_t proc = peer(rank);
	pmix_value_t *value = NULL;
	CHECK(PMIx_Get(&proc, key, NULL, 0, &value));
	return value;
}

/* Large enough to cross every link in pieces. */
static void put_mark(void)
{
	static char bytes[LARGE_BYTES];
	unsigned seed = self.rank;
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (char)rand_r(&seed);
	pmix_value_t value = { PMIX_BYTE_OBJECT, .data.bo = { bytes, sizeof(bytes) } };
	CHECK(PMIx_Put(PMIX_GLOBAL, "mark", &value));
	CHECK(PMIx_Commit());
}

static void print_mark(pmix_rank_t rank)
{
	pmix_byte_object_t mark = get(rank, "mark")->data.bo;
	unsigned seed = rank;
	size_t same = 0;
	while (same < mark.size && mark.bytes[same] == (char)rand_r(&seed))
		same++;
	printf(" mark of %u %s", rank, same == LARGE_BYTES ? "intact" : "damaged");
}

static pmix_status_t fence(const pmix_proc_t *procs, size_t count, bool collect)
{
	pmix_info_t info = { .key = PMIX_COLLECT_DATA,
			     .value = { PMIX_BOOL, .data.flag = collect } };
	return PMIx_Fence(procs, count, &info, 1);
}

static void layout(void)
{
	printf(" host=%s", get(self.rank, PMIX_HOSTNAME)->data.string);
	printf(" local=%u", get(self.rank, PMIX_LOCAL_RANK)->data.uint16);
	printf(" peers=%s", get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS)->data.string);
}

/* The even ranks and the odd ranks fence among themselves, at the same time. */
static void halves(void)
{
	pmix_proc_t *members = calloc(size, sizeof(pmix_proc_t));
	size_t count = 0;
	for (pmix_rank_t rank = self.rank % 2; rank < size; rank += 2)
		members[count++] = peer(rank);
	put_mark();
	for (int round = 0; round < 3; round++)
		CHECK(fence(members, count, round == 0));
	print_mark((self.rank + 2) % size);
	free(members);
}

/* Nothing is collected, so the other node must be asked. */
static void modex(void)
{
	put_mark();
	print_mark((self.rank + 1) % size);
	CHECK(fence(NULL, 0, false));
}

/* The last rank stays out of the fence. */
static void late(void)
{
	while (self.rank == size - 1)
		pause();
	printf("\n");
	fflush(stdout);
	CHECK(fence(NULL, 0, false));
}

/* Rank 1 commits nothing, so rank 0 asks in vain. */
static void vain(void)
{
	pmix_proc_t silent = peer(1);
	pmix_value_t *value = NULL;
	if (self.rank == 0)
		printf(" %s", PMIx_Get(&silent, "mark", NULL, 0, &value) ? "failed" : "found");
	if (self.rank == 0)
		fclose(fopen("asked", "we"));
	while (access("asked", F_OK) != 0)
		usleep(10000);
}

/* Rank 0 asks for the last rank's mark once it is told that that rank has gone. */
static void gone(void)
{
	put_mark();
	while (self.rank == 0 && access("gone", F_OK) != 0)
		usleep(10000);
	pmix_proc_t last = peer(size - 1);
	pmix_value_t *value = NULL;
	if (self.rank == 0)
		printf(" %s", PMIx_Get(&last, "mark", NULL, 0, &value) ? "failed" : "found");
}

static void print_outcome(const char *what, pmix_status_t status)
{
	printf(" %s=%s", what, status == PMIX_SUCCESS ? "done" : "refused");
}

static void refusals(void)
{
	pmix_info_t info = { .key = "ocean", .value = { PMIX_BOOL, .data.flag = true } };
	print_outcome("publish", PMIx_Publish(&info, 1));
	pmix_app_t app = { .cmd = "true", .argv = (char *[]){ "true", NULL }, .maxprocs = 1 };
	pmix_nspace_t child = "";
	print_outcome("spawn", PMIx_Spawn(NULL, 0, &app, 1, child));
	pmix_value_t *value = NULL;
	pmix_proc_t stranger = { "elsewhere", 0 };
	print_outcome("namespace", PMIx_Get(&stranger, "mark", NULL, 0, &value));
	pmix_proc_t beyond = peer(size);
	print_outcome("rank", PMIx_Get(&beyond, "mark", NULL, 0, &value));
	print_outcome("fence", fence((pmix_proc_t[]){ self, beyond }, 2, false));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "layout", layout }, { "halves", halves }, { "modex", modex },
		{ "late", late },     { "vain", vain },     { "refusals", refusals },
		{ "gone", gone },
	};
	CHECK(PMIx_Init(&self, NULL, 0));
	size = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32;
	printf("%u/%u", self.rank, size);
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name))
			scenes[i].play();
	}
	printf("\n");
	CHECK(PMIx_Finalize(NULL, 0));
	return 0;
}
