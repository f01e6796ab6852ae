/* `slipwayd collector`: beside stock Slurm, the part that the controller plays on a Slipway
 * cluster. It takes the meters' batches from their spool folders into a store of its own, exports
 * them to PostgreSQL, and answers `slipway energy`. No node needs the database's credentials. */
#pragma once

/* argv[0] is "collector". Returns the exit status. */
int collector_main(int argc, char **argv);
