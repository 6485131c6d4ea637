import signal
import sys
from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    broker: options.BrokerOption,
    node: options.Node,
    subject: Annotated[str, typer.Option(help="The subject's code, never their name.")],
    side: Annotated[options.Side, typer.Option(help="The arm to assess.")],
    protocol: Annotated[str, typer.Option(help="The name of one of the node's protocols.")],
    assistance_off: Annotated[
        bool, typer.Option("--assistance-off", help="Confirm that the robot does not assist.")
    ] = False,
    practice: Annotated[bool, typer.Option("--practice", help="Mark it as practice.")] = False,
    attempts: options.Attempts = None,
    prior: options.Prior = None,
    visit: Annotated[str | None, typer.Option(help="A label for this visit.")] = None,
    as_json: options.Json = False,
) -> None:
    """Run an assessment on a node and print its result. Ctrl-C ends it early."""
    from clinic.assess import Assessment
    from rehabnode.display import describe_result, describe_trial_news

    assessment = Assessment(
        options.broker_from(broker),
        options.checked_name("--node", node),
        subject=subject,
        side=side.value,
        protocol=protocol,
        assistance_off=assistance_off,
        practice=practice,
        attempts=attempts,
        prior=prior,
        visit=visit,
    )

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C just leaves
        assessment.stop()

    signal.signal(signal.SIGINT, interrupt)
    result = assessment.run(lambda news: print(describe_trial_news(news), file=sys.stderr))
    if as_json:
        options.print_json(result)
    else:
        print(describe_result(result))
