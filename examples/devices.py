"""A contract is approved on the phone. The PC and a bot both learn of it, without asking.

With `lorelog up` running, and an admin key from `lorelog tenant create NAME`:

    LORELOG_API_KEY=... python examples/devices.py
"""

import asyncio
import uuid

from lorelog import AsyncClient
from lorelog.subscriber import Subscriber
from lorelog.view import AsyncSyncedView

USER, CONTRACT = "li_na", f"HT-{uuid.uuid4().hex[:6]}"


async def record(backend, status):
    """Devices may not write business actions. The phone asks the company's backend, which may."""
    await backend.write({"user_id": USER, "action_type": "approval", "target_id": CONTRACT, "status": status})


async def bot(subscriber):
    """A trusted service, which reads Kafka. Use a webhook instead for a Feishu group."""

    def announce(change):
        if change.target_id == CONTRACT and change.status == "approved":
            print(f"bot:   {change.user_id} approved {change.target_id}")
            subscriber.stop()

    await subscriber.run(announce)


async def main():
    async with AsyncClient() as backend:
        await record(backend, "pending")

        subscriber = Subscriber(
            f"example-bot-{CONTRACT}", tenants=[(await backend.me()).tenant_id], from_beginning=False
        )
        announcing = asyncio.create_task(bot(subscriber))
        await asyncio.wait_for(subscriber.started.wait(), 60)

        # Each device gets a short-lived token, which reaches this user's memory alone.
        token, heard = (await backend.create_token(user_id=USER)).token, asyncio.Queue()
        async with (
            AsyncClient(api_key=token) as phone_client,
            AsyncClient(api_key=token) as pc_client,
            AsyncSyncedView(phone_client) as phone,
            AsyncSyncedView(pc_client, on_change=heard.put) as pc,
        ):
            print(f"phone: {CONTRACT} is {await phone.status(CONTRACT)}")
            print(f"PC:    {CONTRACT} is {await pc.status(CONTRACT)}")

            print("phone: approving")
            await record(backend, "approved")

            await heard.get()
            print(f"PC:    {CONTRACT} is {await pc.status(CONTRACT)}")
        await announcing


if __name__ == "__main__":
    asyncio.run(main())
