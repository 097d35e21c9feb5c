"""`python -m primacy` is the `primacy` command."""

from primacy.cli.main import main

if __name__ == "__main__":
    main()
