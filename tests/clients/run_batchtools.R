#!/usr/bin/env Rscript
# R's batchtools against the Slurm commands on PATH. Exits 0 only if every check holds.
library(batchtools)

# It finds its jobs by "squeue --user=$USER", and a container may not set that.
Sys.setenv(USER = Sys.info()[["effective_user"]])
patience <- as.numeric(Sys.getenv("DRIVER_TIMEOUT", "240"))
registry <- makeRegistry("registry", conf.file = NA)
registry$cluster.functions <- makeClusterFunctionsSlurm("slurm-simple", array.jobs = TRUE,
                                                        scheduler.latency = 0, fs.latency = 5)
resources <- list(walltime = 600, memory = 256, ncpus = 1)

batchMap(function(n) if (n == 5) Sys.sleep(600) else c(n^2, Sys.getenv("SLURM_ARRAY_TASK_ID")), 1:5)

submitJobs(1, resources)
submitJobs(data.frame(job.id = 2:4, chunk = 1), c(resources, chunks.as.arrayjobs = TRUE))
stopifnot(waitForJobs(1:4, sleep = 0.5, timeout = patience))
stopifnot(identical(unlist(reduceResultsList(1:4)), c("1", "", "4", "1", "9", "2", "16", "3")))

submitJobs(5, resources)
stopifnot(identical(findOnSystem(5)$job.id, 5L))
stopifnot(identical(killJobs(5)$killed, TRUE))
cat("PASS batchtools\n")
