"""Uses a server through LiveKit's OpenAI plugin, and prints what came of it as JSON."""

import asyncio
import json
import sys
from contextlib import aclosing
from pathlib import Path

from livekit import rtc
from livekit.agents import stt, utils
from livekit.plugins import openai
from openai import AsyncOpenAI

sys.path.append(str(Path(__file__).parents[2] / "examples"))
from livekit_interpreter import RATE, interpret

URL, KEY, SOUND = f"{sys.argv[1]}/v1", sys.argv[2], Path(sys.argv[3]).read_bytes()
SERVER = {"base_url": URL, "api_key": KEY}


def frames():
    size = RATE // 25
    parts = (SOUND[start : start + size] for start in range(0, len(SOUND) - size, size))
    return [rtc.AudioFrame(part, RATE, 1, size // 2) for part in parts]


async def recording():
    return (await openai.STT(**SERVER).recognize(frames())).alternatives[0].text


async def live(**options):
    recognizer = openai.STT(**SERVER, **options)
    async with aclosing(recognizer), recognizer.stream() as stream:
        for frame in frames():
            stream.push_frame(frame)
            await asyncio.sleep(frame.duration)  # Its own detector keeps time with a live speaker.
        async for event in stream:
            if event.type == stt.SpeechEventType.FINAL_TRANSCRIPT:
                return event.alternatives[0].text
    return None


async def speech(**options):
    async with aclosing(openai.TTS(**SERVER, **options)) as voice:
        return (await voice.synthesize("Das Haus ist sehr klein.").collect()).duration


async def example():
    """On tracks that are in no room."""
    microphone, voice, text = rtc.AudioSource(RATE, 1), rtc.AudioSource(RATE, 1), ""
    track, seconds, capture = (
        rtc.LocalAudioTrack.create_audio_track("speaker", microphone),
        [],
        voice.capture_frame,
    )
    voice.capture_frame = lambda frame: seconds.append(frame.duration) or capture(frame)

    async def speak():
        while True:
            for frame in frames():
                await microphone.capture_frame(frame)

    speaking = asyncio.create_task(speak())
    async with aclosing(interpret(AsyncOpenAI(**SERVER), track, "de", voice)) as deltas:
        async for delta in deltas:
            if "Haus" in (text := text + delta) and seconds:
                break
    speaking.cancel()
    return text


async def main():
    async with utils.http_context.open():
        found = {
            "transcripts": [
                await recording(),
                await live(use_realtime=True),
                await live(model="gpt-live-transcribe"),
            ],
            "speech_seconds": [await speech(), await speech(model="tts-1")],
            "translation": await example(),
        }
    print(json.dumps(found))


asyncio.run(main())
