#!/bin/sh
#SBATCH --job-name=pi
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --time=5
#SBATCH --output=pi-%j.out

srun ./pi
