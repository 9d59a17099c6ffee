"""Where the command starts."""


def main() -> None:
    from tracegate import cli

    cli.main()


if __name__ == "__main__":
    main()
