"""Uses a server through Pipecat's OpenAI services, and prints what came of it as JSON."""

import asyncio
import json
import sys
from pathlib import Path

from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.audio.vad_processor import VADProcessor
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.openai.stt import OpenAIRealtimeSTTService, OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.workers.runner import WorkerRunner

URL, KEY, SOUND = f"{sys.argv[1]}/v1", sys.argv[2], Path(sys.argv[3]).read_bytes()
RATE = 24_000


class Collector(FrameProcessor):
    def __init__(self, last):
        super().__init__()
        self.last, self.frames, self.is_done = last, [], asyncio.Event()

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        self.frames.append(frame)
        if isinstance(frame, self.last):
            self.is_done.set()
        await self.push_frame(frame, direction)


async def run(processors, inputs, last):
    """The frames that leave the pipeline, up to the first of the kind `last`."""
    collector, errors = Collector(last), []
    params = PipelineParams(audio_in_sample_rate=16_000, audio_out_sample_rate=RATE)
    worker = PipelineWorker(Pipeline([*processors, collector]), params=params, enable_rtvi=False)

    @worker.event_handler("on_pipeline_error")
    async def fail(worker, frame):
        errors.append(frame.error)
        collector.is_done.set()

    async def feed():
        for frame in inputs:
            await worker.queue_frame(frame)
            await asyncio.sleep(0.02)
        await collector.is_done.wait()
        await worker.queue_frame(frames.EndFrame())

    await (runner := WorkerRunner()).add_workers(worker)
    await asyncio.gather(runner.run(), feed())
    assert not errors, errors
    return collector.frames


async def transcript(service, has_own_detector=True):
    sound = [frames.InputAudioRawFrame(SOUND[at : at + 640], 16_000, 1) for at in range(0, len(SOUND), 640)]
    detector = [VADProcessor(vad_analyzer=SileroVADAnalyzer())] if has_own_detector else []
    found = await run([*detector, service], sound, frames.TranscriptionFrame)
    return next(each.text for each in found if isinstance(each, frames.TranscriptionFrame))


async def speech():
    service, text = (
        OpenAITTSService(base_url=URL, api_key=KEY),
        frames.TTSSpeakFrame("Das Haus ist sehr klein."),
    )
    found = await run([service], [text], frames.TTSStoppedFrame)
    return sum(len(each.audio) for each in found if isinstance(each, frames.TTSAudioRawFrame)) / 2 / RATE


async def main():
    live = {"base_url": f"ws{URL.removeprefix('http')}/realtime", "api_key": KEY}
    transcripts = [
        await transcript(OpenAISTTService(base_url=URL, api_key=KEY)),
        await transcript(OpenAIRealtimeSTTService(**live)),
        await transcript(OpenAIRealtimeSTTService(**live, turn_detection={"type": "server_vad"}), False),
    ]
    print(json.dumps({"transcripts": transcripts, "speech_seconds": [await speech()]}))


asyncio.run(main())
