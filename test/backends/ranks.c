/* Each rank takes every Nth number of the file in argv[1]. Rank 0 writes their sum and the count of ranks to argv[2]. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int rank, ranks;
  long number, own = 0, sum = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  FILE *input = fopen(argv[1], "r");
  for (int i = 0; fscanf(input, "%ld", &number) == 1; i++) {
    if (i % ranks == rank) own += number;
  }
  MPI_Reduce(&own, &sum, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  const char *node = getenv("SLURMD_NODENAME");
  printf("%s\n", node ? node : "here");
  if (rank == 0) {
    FILE *output = fopen(argv[2], "w");
    fprintf(output, "%ld from %d ranks\n", sum, ranks);
    fclose(output);
  }
  return MPI_Finalize();
}
