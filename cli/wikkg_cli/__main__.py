from wikkg_cli.main import main

main()
