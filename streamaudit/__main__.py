from streamaudit.cli import main

main(prog_name="streamaudit")
