// The button that records a voice note. Browsers offer a microphone only on HTTPS and localhost.

import { el, fill } from "./dom.js";
import { iconButton } from "./icons.js";
import { say } from "./setup.js";

const LONGEST_MS = 10 * 60_000;

export function recorder(recorded, complain) {
  if (!navigator.mediaDevices || !window.MediaRecorder) return null;
  const idle = iconButton("microphone", say("record"), start);
  const holder = el("span", {}, idle);

  async function start() {
    idle.disabled = true;
    try {
      record(await navigator.mediaDevices.getUserMedia({ audio: true }));
    } catch {
      complain(say("no_microphone"));
    }
    idle.disabled = false;
  }

  function record(stream) {
    const tape = new MediaRecorder(stream);
    const timer = setTimeout(() => tape.stop(), LONGEST_MS);
    tape.ondataavailable = ({ data }) => {
      clearTimeout(timer);
      for (const track of stream.getTracks()) track.stop();
      fill(holder, idle);
      const type = data.type.split(";")[0];
      if (data.size) recorded(new File([data], `voice.${type.split("/")[1]}`, { type }));
    };
    tape.start();
    fill(
      holder,
      iconButton("stop", say("stop_recording"), () => tape.stop(), "recording"),
    );
  }

  return holder;
}
