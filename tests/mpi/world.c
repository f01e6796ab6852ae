/* An MPI program for tests. Rank 0 describes the world in one line, and then all do as told:
 *
 *   world                 finalize
 *   world abort RANK N    that rank calls MPI_Abort(N) while the others wait for it
 *   world exit RANK N     that rank exits with N
 *   world kill RANK N     that rank dies of signal N
 *   world hold            wait to be killed
 *   world window          write to a neighbour through shared memory
 *   world universe        print MPI_UNIVERSE_SIZE
 *   world names           the last rank publishes a name, and rank 0 looks it up
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;
static MPI_Comm node;

static void print_from_all(const char *label, int value)
{
	int *values = calloc((size_t)size, sizeof(int));
	MPI_Gather(&value, 1, MPI_INT, values, 1, MPI_INT, 0, MPI_COMM_WORLD);
	for (int i = 0; rank == 0 && i < size; i++)
		printf("%s%d", i ? "," : label, values[i]);
	free(values);
}

/* "size=4 leaders=0,0,2,2 apps=0,0,0,0": a leader is the lowest rank that shares memory with one.
 */
static void describe_world(void)
{
	int leader = 0;
	MPI_Allreduce(&rank, &leader, 1, MPI_INT, MPI_MIN, node);
	int *app = NULL;
	int has_app = 0;
	MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &has_app);
	if (rank == 0)
		printf("size=%d", size);
	print_from_all(" leaders=", leader);
	print_from_all(" apps=", has_app ? *app : -1);
	if (rank == 0)
		printf("\n");
	fflush(stdout);
	MPI_Barrier(MPI_COMM_WORLD);
}

static void use_window(void)
{
	int *mine = NULL;
	MPI_Win window;
	MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, node, &mine, &window);
	int place = 0;
	int count = 0;
	MPI_Comm_rank(node, &place);
	MPI_Comm_size(node, &count);
	MPI_Win_fence(0, window);
	MPI_Put(&rank, 1, MPI_INT, (place + 1) % count, 0, 1, MPI_INT, window);
	MPI_Win_fence(0, window);
	print_from_all("window=", *mine);
	if (rank == 0)
		printf("\n");
	MPI_Win_free(&window);
}

static void use_names(void)
{
	char port[MPI_MAX_PORT_NAME] = "";
	if (rank == size - 1)
		MPI_Publish_name("ocean", MPI_INFO_NULL, "pier-7");
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0) {
		MPI_Lookup_name("ocean", MPI_INFO_NULL, port);
		printf("ocean=%s\n", port);
	}
}

static void print_universe(void)
{
	int *universe = NULL;
	int known = 0;
	MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &known);
	if (rank == 0)
		printf("universe=%d\n", known ? *universe : -1);
}

static void fail(const char *how, int number)
{
	if (!strcmp(how, "abort"))
		MPI_Abort(MPI_COMM_WORLD, number);
	if (!strcmp(how, "kill"))
		raise(number);
	_exit(number);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	describe_world();

	const char *what = argc > 1 ? argv[1] : "";
	if (argc == 4 && atoi(argv[2]) == rank)
		fail(what, atoi(argv[3]));
	/* Outside MPI, so that only the launcher can end the wait. */
	while (argc == 4 || !strcmp(what, "hold"))
		pause();
	if (!strcmp(what, "window"))
		use_window();
	if (!strcmp(what, "names"))
		use_names();
	if (!strcmp(what, "universe"))
		print_universe();
	MPI_Comm_free(&node);
	MPI_Finalize();
	return 0;
}
