/* `slipwayd meter`: the process that reads a host's energy counters and keeps their ledger, and the
 * small commands that go with it. */
#pragma once

/* argv[0] is "meter". Returns the exit status. */
int meter_main(int argc, char **argv);
