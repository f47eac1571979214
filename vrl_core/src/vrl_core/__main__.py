from vrl_core.cli import main

main()
