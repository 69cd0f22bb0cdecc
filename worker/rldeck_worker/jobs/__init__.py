"""One module per kind of job, each with `run(job: RunningJob)`, which returns the job's result.

A module may also have `warm_up()`, which is called once, in the process that every job is forked from.
"""
