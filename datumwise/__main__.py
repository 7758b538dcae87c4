"""`python -m datumwise`, which is also how `accelerate launch -m datumwise` starts the command."""

from datumwise.cli.main import run

run()
