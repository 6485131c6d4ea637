import logging
import signal
from contextlib import closing

from rehabnode.commands import options


def command(broker: options.BrokerOption, archive: options.Archive) -> None:
    """Keep every node's results and recordings in the clinic's archive, and send receipts."""
    from clinic.archive import Archive
    from clinic.recorder import Recorder

    logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
    settings = options.broker_from(broker)
    with closing(Archive(archive, create=True)) as opened:
        recorder = Recorder(settings, opened)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: recorder.stop())
        recorder.run()
