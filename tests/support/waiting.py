import asyncio
import inspect


async def until(probe, seconds=30):
    """The probe's first true value. The limit is generous: it ends a broken test, and times nothing."""
    async with asyncio.timeout(seconds):
        while True:
            value = probe()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)
