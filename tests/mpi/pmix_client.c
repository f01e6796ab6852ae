/* A task that uses parts of PMIx which Open MPI's start-up does not. Its argument names a scene,
 * and it prints "RANK/SIZE" and what happened in one line. */
#include <pmix.h>
#include <stdio.h>

#define CHECK(call) check(call, #call)
#define LARGE_BYTES (1 << 20)

static pmix_proc_t self;
static uint32_t size;
static char **arguments;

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

static void print_mark_of(pmix_proc_t proc)
{
	pmix_value_t *value = NULL;
	CHECK(PMIx_Get(&proc, "mark", NULL, 0, &value));
	pmix_byte_object_t mark = value->data.bo;
	pmix_rank_t rank = proc.rank;
	unsigned seed = rank;
	size_t same = 0;
	while (same < mark.size && mark.bytes[same] == (char)rand_r(&seed))
		same++;
	printf(" mark of %u %s", rank, same == LARGE_BYTES ? "intact" : "damaged");
}

static void print_mark(pmix_rank_t rank)
{
	print_mark_of(peer(rank));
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

/* Waits for the namespace that is published under `key`. */
static pmix_proc_t look_up_world(const char *key)
{
	pmix_pdata_t found = { 0 };
	snprintf(found.key, sizeof(found.key), "%s", key);
	pmix_info_t wait = { .key = PMIX_WAIT, .value = { PMIX_INT, .data.integer = 0 } };
	CHECK(PMIx_Lookup(&found, 1, &wait, 1));
	found.proc.rank = PMIX_RANK_WILDCARD;
	return found.proc;
}

/* Two parents spawn three children, and each reads the mark of the other side's last rank: after a
 * fence of both that collects it, or else on demand. Late children never connect. */
static void family(void)
{
	bool is_child = getenv("IS_CHILD");
	put_mark();
	pmix_info_t name = { .value = { PMIX_BOOL, .data.flag = true } };
	snprintf(name.key, sizeof(name.key), "%s", is_child ? "children" : "parents");
	if (self.rank == 0)
		CHECK(PMIx_Publish(&name, 1));
	pmix_app_t app = { arguments[0], arguments, (char *[]){ "IS_CHILD=1", NULL },
			   .maxprocs = 3 };
	pmix_nspace_t spawned = "";
	if (self.rank == 0 && !is_child)
		CHECK(PMIx_Spawn(NULL, 0, &app, 1, spawned));
	pmix_proc_t both[] = { look_up_world("parents"), look_up_world("children") };
	while (is_child && !strcmp(arguments[2], "late"))
		pause();
	CHECK(PMIx_Connect(both, 2, NULL, 0));
	if (!strcmp(arguments[2], "collect"))
		CHECK(fence(both, 2, true));
	pmix_proc_t last = both[!is_child];
	last.rank = is_child ? 1 : 2;
	print_mark_of(last);
	if (self.rank == 0)
		CHECK(PMIx_Unpublish((char *[]){ name.key, NULL }, NULL, 0));
	CHECK(PMIx_Disconnect(both, 2, NULL, 0));
}

static void print_outcome(const char *what, pmix_status_t status)
{
	printf(" %s=%s", what, status == PMIX_SUCCESS ? "done" : "refused");
}

static void refusals(void)
{
	pmix_pdata_t name = { .key = "ocean" };
	print_outcome("lookup", PMIx_Lookup(&name, 1, NULL, 0));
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
		{ "gone", gone },     { "family", family },
	};
	arguments = argv;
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
