from rehabnode.cli import main

main()
