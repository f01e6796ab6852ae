/* An MPI program for tests, which spawns itself:
 *
 *   spawn COUNT [SCENE [NUMBER]]
 *
 * Each side's rank 0 prints the sizes of both, and the children's the nodes that they are on. They
 * pass a message, merge, and then play the scene:
 *
 *   abort N, exit N   the last child does so
 *   orphan            the last parent is killed
 *   hold              all wait to be killed
 *   linger N          the children outlive the parents, and exit with N once the file "go" exists
 *   desert N          the same, but it is the parents that exit with N
 *   grow N            all spawn N more over the merged communicator
 *   again N           the parents disconnect and spawn anew, N times in all
 *   nest              the children spawn a grandchild
 *   pair              the children are two programs, the second of one rank
 *   info KEY=VALUE    the spawn has that key
 *   program PATH      the children run that instead
 */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLACE_BYTES 32

static int rank, size;
static char *scene = "", *argument = "0";

static bool is(const char *name)
{
	return !strcmp(scene, name);
}

static void hold(void)
{
	for (;;)
		pause();
}

/* " n2/0 n3/0": each rank's node and application number. */
static void print_places(void)
{
	int *app = NULL;
	int has_app = 0;
	MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &has_app);
	char own[PLACE_BYTES] = "";
	snprintf(own, sizeof(own), "%s/%d", getenv("SLURMD_NODENAME"), has_app ? *app : -1);
	char(*all)[PLACE_BYTES] = calloc((size_t)size, PLACE_BYTES);
	MPI_Gather(own, PLACE_BYTES, MPI_CHAR, all, PLACE_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD);
	for (int i = 0; rank == 0 && i < size; i++)
		printf(" %s", all[i]);
	free(all);
}

/* Each side's last rank sends its world's size to the other's first. */
static void greet(char *program, MPI_Comm others, bool as_child)
{
	int remote_size = 0;
	int heard = 0;
	MPI_Comm_remote_size(others, &remote_size);
	MPI_Request sent = MPI_REQUEST_NULL;
	MPI_Isend(&size, 1, MPI_INT, rank == size - 1 ? 0 : MPI_PROC_NULL, 0, others, &sent);
	if (rank == 0)
		MPI_Recv(&heard, 1, MPI_INT, remote_size - 1, 0, others, MPI_STATUS_IGNORE);
	MPI_Wait(&sent, MPI_STATUS_IGNORE);

	MPI_Comm merged;
	MPI_Intercomm_merge(others, as_child, &merged);
	int heads = 0;
	MPI_Allreduce(&(int){ 1 }, &heads, 1, MPI_INT, MPI_SUM, merged);
	if (rank == 0)
		printf("%s size=%d remote=%d heard=%d merged=%d", as_child ? "child" : "parent",
		       size, remote_size, heard, heads);
	if (as_child)
		print_places();
	if (rank == 0)
		printf("\n");
	fflush(stdout);
	MPI_Barrier(merged);
	if (is("grow")) {
		MPI_Comm more;
		MPI_Comm_set_errhandler(merged, MPI_ERRORS_RETURN);
		MPI_Comm_spawn(program, MPI_ARGV_NULL, atoi(argument), MPI_INFO_NULL, 0, merged,
			       &more, MPI_ERRCODES_IGNORE);
	}
	MPI_Comm_free(&merged);
}

static void be_parent(char *program, int count, char **arguments)
{
	MPI_Info info;
	MPI_Info_create(&info);
	char *equals = strchr(argument, '=');
	if (is("info") && equals) {
		*equals = '\0';
		MPI_Info_set(info, argument, equals + 1);
	}
	MPI_Comm children = MPI_COMM_NULL;
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	int status =
		MPI_Comm_spawn_multiple(is("pair") ? 2 : 1, (char *[]){ program, program },
					(char **[]){ arguments, arguments }, (int[]){ count, 1 },
					(MPI_Info[]){ info, info }, size - 1, MPI_COMM_WORLD,
					&children, MPI_ERRCODES_IGNORE);
	MPI_Info_free(&info);
	if (status != MPI_SUCCESS) {
		printf("parent size=%d refused\n", size);
		return;
	}
	greet(program, children, false);
	if (is("orphan") && rank == size - 1)
		raise(SIGKILL);
	if (is("hold") || is("abort") || is("exit") || is("orphan"))
		hold();
	MPI_Comm_disconnect(&children);
}

static void be_child(char *program, MPI_Comm parents)
{
	greet(program, parents, true);
	if (is("abort") && rank == size - 1)
		MPI_Abort(MPI_COMM_WORLD, atoi(argument));
	if (is("exit") && rank == size - 1)
		_exit(atoi(argument));
	if (is("hold") || is("abort") || is("exit") || is("orphan"))
		hold();
	if (is("nest"))
		be_parent(program, 1, (char *[]){ "0", NULL });
	MPI_Comm_disconnect(&parents);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	scene = argc > 2 ? argv[2] : scene;
	argument = argc > 3 ? argv[3] : argument;
	MPI_Comm parents;
	MPI_Comm_get_parent(&parents);
	bool is_child = parents != MPI_COMM_NULL;
	if (is_child)
		be_child(argv[0], parents);
	for (int left = is("again") ? atoi(argument) : 1; !is_child && left > 0; left--)
		be_parent(is("program") ? argument : argv[0], atoi(argv[1]), argv + 1);
	MPI_Finalize();
	while (is_child && (is("linger") || is("desert")) && access("go", F_OK) != 0)
		usleep(10000);
	return is(is_child ? "linger" : "desert") ? atoi(argument) : 0;
}
