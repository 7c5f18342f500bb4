# Known failures of our own kernels, which do not fail a run. There are none. docs/reference/reports.md gives the format.
