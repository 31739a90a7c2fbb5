from relisten.cli import main

main()
