"""`python -m datumwise`, which is also how `accelerate launch -m datumwise` starts the command."""

from datumwise.scripts.cli import run

run()
