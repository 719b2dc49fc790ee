// Follows a person's changes. It uses fetch, as EventSource would need a ticket in the URL.

import { ApiError, overNetwork, request } from "./api.js";

const SILENCE_MS = 45_000; // three heartbeats

/** Runs until `signal` ends it, or rejects with a refusal. After a break it resumes where it was. */
export async function follow(user, signal, { onChange, onConnected }) {
  let cursor = "now";
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      for await (const { id, data } of events(user, cursor, signal)) {
        failures = 0;
        onConnected(true);
        cursor = id ?? cursor;
        if (data) onChange(JSON.parse(data));
      }
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 410) cursor = "now";
      else if (!isPassing(error)) throw error;
    }
    onConnected(false);
    await new Promise((resolve) => setTimeout(resolve, Math.min(500 * 2 ** failures, 15_000)));
  }
}

const isPassing = (error) =>
  error instanceof ApiError && (error.status === 0 || error.status === 429 || error.status >= 500);

async function* events(user, cursor, signal) {
  const silence = new AbortController();
  const watch = () => setTimeout(() => silence.abort(new ApiError(0)), SILENCE_MS);
  let timer = watch();
  try {
    const either = AbortSignal.any([signal, silence.signal]);
    const response = await request("GET", "v1/changes/stream", { user_id: user, cursor }, { signal: either });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ;) {
      const { done, value } = await overNetwork(() => reader.read(), signal);
      if (done) return;
      clearTimeout(timer);
      timer = watch();
      const frames = (rest + value).split("\n\n");
      rest = frames.pop();
      yield* frames.map(fieldsOf);
    }
  } finally {
    clearTimeout(timer);
  }
}

function fieldsOf(frame) {
  const field = (name) =>
    frame
      .split("\n")
      .find((line) => line.startsWith(`${name}: `))
      ?.slice(name.length + 2);
  return { id: field("id"), data: field("data") };
}
