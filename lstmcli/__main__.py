from lstmcli.cli.main import run

run()
