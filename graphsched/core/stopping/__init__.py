"""When long work ends: at its time limit, after a number of iterations, or on Ctrl-C or SIGTERM."""
