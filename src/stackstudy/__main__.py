from stackstudy.cli import main

main()
