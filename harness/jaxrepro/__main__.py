from jaxrepro.cli.main import main

main()
