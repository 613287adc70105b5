"""python predict.py http://127.0.0.1:8000"""

import asyncio
import os
import sys

from foreslide.app.client import connect


async def main(service: str) -> None:
    async with connect(service, token=os.environ.get("FORESLIDE_TOKEN")) as session:
        await session.configure(horizons=[100])
        for tick, x in enumerate([100, 104, 130, 190, 270]):
            prediction = await session.predict(t=100 * tick, x=x, y=360)
            (ahead,) = prediction.horizons
            print(f"at {x}, next {x + ahead.dx:.0f} within {ahead.r90:.0f}")


asyncio.run(main(sys.argv[1]))
