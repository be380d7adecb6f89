from penchant.cli import main

main()
