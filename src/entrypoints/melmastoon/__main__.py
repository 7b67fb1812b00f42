from melmastoon.cli import main

main()
