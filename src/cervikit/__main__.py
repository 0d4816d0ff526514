from cervikit.cli import main

main()
