from prinax.cli.main import main

main()
