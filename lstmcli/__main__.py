"""Where the `lstmcli` command starts."""

import signal


def main() -> None:
    # Until a command is running there is nothing to clean up, so Ctrl-C may simply end us.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from lstmcli.cli.main import run

    run()


if __name__ == "__main__":
    main()
