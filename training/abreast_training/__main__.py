from abreast_training.cli import main

main()
