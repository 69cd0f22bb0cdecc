"""Everything that is stored: tables, the states of jobs and runs, series and artifacts."""
