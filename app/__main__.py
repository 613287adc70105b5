"""`python -m foreslide.app`, which is the same as the `foreslide` command."""

from .cli import main

main()
