// Streams a camera to the server, and shows its advice, until a frame is good enough.

import { Problem, openSocket } from "./api.js";
import { fill, h, sentence } from "./dom.js";
import { button, dialog } from "./forms.js";

const WANTED = { width: { ideal: 1920 }, height: { ideal: 1080 } };
const PAUSE = 80;

// Gives the result, or null if the person has given up.
export async function capture(path, query) {
  if (!navigator.mediaDevices) throw new Error("a browser lends its camera only to a page on HTTPS, or on this machine");
  let stream = await opened(localStorage.getItem("camera"));
  const video = Object.assign(h("video", { autoplay: true, playsinline: true }), { muted: true, srcObject: stream });
  const stop = () => stream.getTracks().forEach((track) => track.stop());
  const meter = h("meter", { max: 100, low: 10, high: 45, optimum: 100, "aria-label": "Quality" });
  const advice = h("p.advice", { role: "status" }, "Look into the camera, close up.");
  const cameras = await chooser(stream, async (device) => {
    stop();
    localStorage.setItem("camera", device);
    video.srcObject = stream = await opened(device);
  });
  const socket = openSocket(path, query);
  const enough = button("Use the best so far", () => socket.send("done"));
  const shown = dialog("Camera", video, meter, advice, cameras, h("div.actions", enough, button("Cancel", () => shown.close())));

  async function sendFrame() {
    do await new Promise((resume) => setTimeout(resume, PAUSE));
    while (shown.open && video.readyState < video.HAVE_CURRENT_DATA);
    const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    canvas.toBlob((frame) => socket.readyState === WebSocket.OPEN && socket.send(frame), "image/jpeg", 0.95);
  }

  try {
    return await new Promise((resolve, reject) => {
      shown.addEventListener("close", () => resolve(null));
      socket.onopen = sendFrame;
      socket.onclose = () => reject(new Error("the server refused the stream, or broke it off: check the fields, and try again"));
      socket.onmessage = ({ data }) => {
        const { quality, done, result, error } = JSON.parse(data);
        if (error) return reject(new Problem(error));
        if (result) return resolve(result);
        meter.value = quality.score;
        const words = `${sentence(quality.advice[0] ?? "hold still")}.`;
        if (advice.textContent !== words) fill(advice, words);
        if (!done) sendFrame();
      };
    });
  } finally {
    stop();
    socket.close();
    shown.close();
  }
}

function opened(device) {
  return navigator.mediaDevices.getUserMedia({ video: { ...WANTED, deviceId: { exact: device ?? undefined } } }).catch((error) => {
    if (device && error.name !== "NotAllowedError") return opened(null);
    throw new Error(`the camera cannot be used (${error.message || error.name})`);
  });
}

async function chooser(stream, change) {
  const devices = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  const current = stream.getVideoTracks()[0].getSettings().deviceId;
  const options = devices.map(({ deviceId, label }) => h("option", { value: deviceId, selected: deviceId === current }, label));
  return devices.length > 1 && h("select", { "aria-label": "Camera", onchange: (event) => change(event.target.value) }, options);
}
