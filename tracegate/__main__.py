from tracegate.cli import main

main()
