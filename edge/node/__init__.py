"""The running node: one thread reads the sources, and one loop owns everything else."""
