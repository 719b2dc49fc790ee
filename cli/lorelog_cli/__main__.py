from lorelog_cli.main import main

main()
