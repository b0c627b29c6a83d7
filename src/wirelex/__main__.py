from wirelex.cli import main

main()
