from idtprob.cli import main

main()
