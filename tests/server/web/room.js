// Stands in for a room: the microphone hears what a test says in it, and what the page plays, a little late.
{
  const air = new AudioContext();
  const microphone = new MediaStreamAudioDestinationNode(air);
  const echo = new GainNode(air);
  echo.connect(new DelayNode(air, { delayTime: 0.05 })).connect(microphone);
  navigator.mediaDevices.getUserMedia = async () => {
    await air.resume();
    return microphone.stream.clone();
  };

  const { start } = AudioBufferSourceNode.prototype;
  const loudspeakers = new Map();
  AudioBufferSourceNode.prototype.start = function () {
    const { context } = this;
    if (!loudspeakers.has(context)) {
      loudspeakers.set(context, new MediaStreamAudioDestinationNode(context));
      air.createMediaStreamSource(loudspeakers.get(context).stream).connect(echo);
    }
    this.connect(loudspeakers.get(context));
    const samples = this.buffer.getChannelData(0);
    const rises = samples.filter((sample, at) => sample > 0 && samples[at - 1] <= 0).length;
    room.pitches.push(100 * Math.round(rises / this.buffer.duration / 100));
    this.loop = room.holdsVoice;
    start.call(this);
  };

  window.room = {
    echo,
    pitches: [],
    /** While it is set, a clause that begins goes on until the page stops it. */
    holdsVoice: false,
    /** Base64 of a sound file. */
    async say(file) {
      const buffer = await air.decodeAudioData(Uint8Array.from(atob(file), (byte) => byte.charCodeAt(0)).buffer);
      const person = new AudioBufferSourceNode(air, { buffer });
      person.connect(microphone);
      start.call(person);
      await new Promise((resolve) => (person.onended = resolve));
    },
  };
}
