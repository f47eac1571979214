"""The client of `benchmarks.endpoint`. Arguments: the base URL, the key and the model."""

import asyncio
import sys

import aiohttp

CONVERSATIONS = 64
TURNS = 15
ROOM = "You see a desk, two shelves, a locked cabinet and a door that leads further on. " * 5


async def conversation(ask, number):
    messages = [{"role": "system", "content": f"Walk to the end of corridor {number}. " * 20}]
    for turn in range(TURNS):
        messages.append({"role": "user", "content": f"Room {turn}. {ROOM}"})
        messages.append({"role": "assistant", "content": await ask(messages)})


async def main(url, key, model):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as session:

        async def ask(messages):
            body = {"model": model, "messages": messages}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                response.raise_for_status()
                return (await response.json())["choices"][0]["message"]["content"]

        await asyncio.gather(*(conversation(ask, n) for n in range(CONVERSATIONS)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
