"""Starts `fsm`. The commands are imported late, so that Ctrl-C is quiet while they load too."""

from fewshot_mobile.cli.interrupts import ending_quietly


def start() -> None:
    with ending_quietly():
        from fewshot_mobile.cli.main import main
    main()


if __name__ == "__main__":
    start()
