import asyncio
import contextvars
import decimal
import threading

request = contextvars.ContextVar("request")
level = contextvars.ContextVar("level", default="info")

seen = set()
for number in range(200):
    contextvars.Context().run(request.set, number)
    seen.add(contextvars.Context().run(request.get, "unset"))
print(seen)


def round_coarsely():
    decimal.getcontext().prec = 3


def divide():
    thirds.add(str(decimal.Decimal(1) / 3))


thirds = set()
for job in [round_coarsely, divide] * 50:
    thread = threading.Thread(target=job)
    thread.start()
    thread.join()
    del thread
print(thirds)


async def handle(number):
    request.set(number)
    return await asyncio.to_thread(request.get)


async def main():
    return [await asyncio.create_task(handle(number)) for number in range(100)]


print(asyncio.run(main()) == list(range(100)))

print(level.get(), level.get("given"), level.get(None), request.get(None))
with level.set("debug"):
    print(level.get(), level.get("given"), contextvars.copy_context().run(level.get))
    with level.set(None):
        print(level.get("given"))
print(level.get())
for wrong in [request.get, lambda: level.get(1, 2), lambda: level.get(default=1)]:
    try:
        wrong()
    except (LookupError, TypeError) as error:
        print(type(error).__name__)
