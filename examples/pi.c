/* Works out pi as the area under 4 / (1 + x^2) from 0 to 1. Each rank adds up some of the strips.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define STRIPS 10000000

int main(int argc, char **argv)
{
	int rank = 0;
	int size = 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);

	const char *node = getenv("SLURMD_NODENAME");
	printf("rank %d of %d is on %s\n", rank, size, node ? node : "this host");
	fflush(stdout);

	double part = 0;
	for (int strip = rank; strip < STRIPS; strip += size) {
		double x = (strip + 0.5) / STRIPS;
		part += 4 / (1 + x * x) / STRIPS;
	}
	double pi = 0;
	MPI_Reduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("together they make pi %.10f\n", pi);

	MPI_Finalize();
	return 0;
}
