"""`python -m cli` is the `pomarium` command."""

from cli.main import main

main()
