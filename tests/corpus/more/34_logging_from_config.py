import logging
import logging.config
import logging.handlers
import warnings
from pathlib import Path

logging.config.dictConfig({
    "version": 1,
    "formatters": {"plain": {"format": "{levelname:<7} {name} {funcName}:{lineno} {message}", "style": "{"}},
    "handlers": {
        "out": {"class": "logging.StreamHandler", "stream": "ext://sys.stdout", "formatter": "plain", "level": "WARNING"},
        "file": {"class": "logging.handlers.RotatingFileHandler", "filename": "logs/job.log", "maxBytes": 200, "backupCount": 2, "formatter": "plain"},
    },
    "root": {"level": "DEBUG", "handlers": ["out", "file"]},
})
log = logging.getLogger("job.step")


def work():
    for number in range(12):
        log.log(logging.ERROR if number % 5 == 0 else logging.INFO, "item %d of %r", number, "é")


work()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    warnings.warn("old", DeprecationWarning)
print([(w.category.__name__, w.lineno) for w in caught], sorted(p.name for p in Path("logs").glob("job*")))
