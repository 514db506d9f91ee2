from streamaudit.cli import main

main()
