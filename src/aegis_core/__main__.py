from aegis_core.cli import main

main()
