from stereoviz.cli.commands import main

main()
