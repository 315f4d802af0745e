"""Joins a LiveKit room, and adds a track with the translation of each speaker.

    pip install livekit "openai[realtime]"
    python examples/livekit_interpreter.py wss://LIVEKIT_HOST LIVEKIT_TOKEN --to de

The captions go to the room as data, under the topic `captions.SPEAKER`.
"""

import argparse
import asyncio
import base64
import os
import sys

from livekit import rtc
from openai import AsyncOpenAI

RATE = 24_000


async def interpret(client: AsyncOpenAI, heard: rtc.Track, language: str, voice: rtc.AudioSource):
    """Plays the translation to `voice`, and yields its text, until the track ends."""
    async with client.realtime.translations.connect(model="gpt-realtime-translate") as session:

        async def listen():
            async for event in rtc.AudioStream(heard, sample_rate=RATE, num_channels=1, frame_size_ms=100):
                audio = base64.b64encode(event.frame.data).decode()
                await session.send({"type": "session.input_audio_buffer.append", "audio": audio})
            await session.send({"type": "session.close"})

        await session.send(
            {"type": "session.update", "session": {"audio": {"output": {"language": language}}}}
        )
        listening = asyncio.create_task(listen())
        try:
            async for event in session:
                if event.type == "session.output_transcript.delta":
                    yield event.delta
                elif event.type == "session.output_audio.delta":
                    sound = base64.b64decode(event.delta)
                    await voice.capture_frame(rtc.AudioFrame(sound, RATE, 1, len(sound) // 2))
                elif event.type == "error":
                    print(event.error.message, file=sys.stderr)
        finally:
            listening.cancel()


async def main(arguments: argparse.Namespace) -> None:
    client = AsyncOpenAI(base_url=arguments.abreast, api_key=os.environ.get("ABREAST_API_KEY", "any key"))
    room, left = rtc.Room(), asyncio.Event()

    async def serve(heard: rtc.Track, speaker: str) -> None:
        voice, own = rtc.AudioSource(RATE, 1, queue_size_ms=30_000), room.local_participant
        track = rtc.LocalAudioTrack.create_audio_track(f"{speaker} ({arguments.to})", voice)
        published = await own.publish_track(track)
        async for text in interpret(client, heard, arguments.to, voice):
            await own.publish_data(text, topic=f"captions.{speaker}")
        await voice.wait_for_playout()
        await own.unpublish_track(published.sid)

    async with asyncio.TaskGroup() as speakers:

        @room.on("track_subscribed")
        def start(track, publication, participant):
            if publication.source == rtc.TrackSource.SOURCE_MICROPHONE:  # Not another interpreter's track.
                speakers.create_task(serve(track, participant.identity))

        room.on("disconnected", lambda reason: left.set())
        await room.connect(arguments.url, arguments.token)
        await left.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("token")
    parser.add_argument("--to", required=True)
    parser.add_argument("--abreast", default="http://127.0.0.1:8000/v1")
    asyncio.run(main(parser.parse_args()))
