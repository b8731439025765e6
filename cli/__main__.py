"""`python -m cli` is the `pomarium` command."""

from cli.main import main

if __name__ == "__main__":  # A process that is started to share the work loads this too.
    main()
