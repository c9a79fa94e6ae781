from wordctc.cli.main import main

main()
