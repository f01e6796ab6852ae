/* Fails unless eight ranks have formed one world. */
#include <mpi.h>

int main(int argc, char **argv)
{
	int one = 1;
	int sum = 0;
	MPI_Init(&argc, &argv);
	MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Finalize();
	return sum != 8;
}
