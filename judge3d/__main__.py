from judge3d.cli import main

main()
