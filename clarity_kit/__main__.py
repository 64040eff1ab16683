"""`python -m clarity_kit`."""

from clarity_kit.cli import main

if __name__ == "__main__":
    main()
