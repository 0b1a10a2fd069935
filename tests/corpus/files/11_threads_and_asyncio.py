import asyncio
import concurrent.futures as futures
import contextvars
import queue
import threading
from multiprocessing.pool import ThreadPool
from pathlib import Path


def attempt(label, action):
    try:
        print(label, "->", repr(action()))
    except Exception as error:
        print(label, "raised", type(error).__name__, error)


names = [f"part{n}.txt" for n in range(40)]
with futures.ThreadPoolExecutor() as pool:
    print(sum(pool.map(lambda name: Path(name).write_text(name * 100), names)))
    jobs = {pool.submit(Path(name).read_text): name for name in names[:3] + ["gone"]}
    print(sorted((jobs[job], type(job.exception()).__name__) for job in futures.as_completed(jobs)))
with ThreadPool(3) as pool:
    print(pool.map(len, names[8:12]))

todo, lock, totals = queue.Queue(), threading.Lock(), {"bytes": 0}


def consume():
    while True:
        size = Path(todo.get()).stat().st_size
        with lock:
            totals["bytes"] += size
        todo.task_done()


for _ in range(4):
    threading.Thread(target=consume, daemon=True).start()
for name in names:
    todo.put(name)
todo.join()
print(totals)

with open("shared.log", "w") as log:
    writers = [threading.Thread(target=lambda: [log.write("line\n") for _ in range(3000)]) for _ in range(4)]
    [writer.start() for writer in writers]
    [writer.join() for writer in writers]
fired = threading.Event()
threading.Timer(0.01, fired.set).start()
print(fired.wait(60), threading.current_thread().name, threading.get_native_id() > 0)
attempt("empty", lambda: queue.Queue().get(timeout=0.01))
attempt("lock", lambda: (lock.acquire(), lock.acquire(timeout=0.01), lock.acquire(False), lock.locked()))
request = contextvars.ContextVar("request")


async def size(name, gate):
    request.set(name)
    async with gate:
        await asyncio.sleep(0.001)
        return await asyncio.to_thread(lambda: (request.get(), len(Path(name).read_text())))


async def numbers():
    try:
        for number in range(5):
            yield number
    finally:
        print("generator closed")


async def fail():
    raise ValueError("boom")


async def main():
    gate = asyncio.Semaphore(2)
    print(await asyncio.gather(*(size(name, gate) for name in names[:4]), fail(), return_exceptions=True))
    try:
        async with asyncio.TaskGroup() as group:
            slow = group.create_task(asyncio.sleep(60))
            group.create_task(fail())
    except* ValueError as errors:
        print(errors.exceptions, slow.cancelled())
    try:
        await asyncio.wait_for(asyncio.Event().wait(), 0.01)
    except TimeoutError:
        print("timed out")
    print([number async for number in numbers()])
    return await asyncio.get_running_loop().run_in_executor(None, sum, [1, 2])


print(asyncio.run(main()), asyncio.run(asyncio.sleep(0, "again")))
