"""Does a job's runs: the master on rank 0, and a pool of workers on every rank."""
