import calendar
import email.utils
import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

berlin = ZoneInfo("Europe/Berlin")
log = Path("logs/access.log")
log.write_text(re.sub(r"\[(.*?)\]", lambda m: datetime.strptime(m[1], "%d/%b/%Y:%H:%M:%S %z").astimezone(UTC).isoformat(), log.read_text()))
moment = datetime(2024, 10, 27, 2, 30, 5, 120000, berlin)
print(moment, moment.replace(fold=1).tzname(), moment.timestamp(), repr(moment.astimezone(timezone(timedelta(hours=-5.5)))))
print(moment.strftime("%a %A %b %B %c|%x|%X|%-d %e %j %U %W %V %G %u %y %I%p %f %z %:z %Z %F %T %D %%|é"), f"{moment:%s}" != "")
for text in ["2024-03-01", "20240301T1230Z", "2024-W09-5", "2024-03-01 12:30:00.5+05:30", "2024-02-30", "03/01/2024"]:
    try:
        print(repr(datetime.fromisoformat(text)))
    except ValueError as error:
        print(error)
gap = date(2024, 1, 1) - date(2024, 3, 1) + timedelta(microseconds=1)
print(gap, repr(gap), gap / 7, gap // timedelta(hours=5), date(2024, 12, 30).isocalendar(), time(1, 2).isoformat("milliseconds"))
print(calendar.month(2024, 2), email.utils.format_datetime(moment), datetime.fromtimestamp(-1.5, UTC), date.min.strftime("%Y"))
