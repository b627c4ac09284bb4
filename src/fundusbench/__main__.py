"""`python -m fundusbench`."""

from fundusbench.benchmark.cli import main

raise SystemExit(main())
