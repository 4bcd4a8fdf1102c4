const TYPING_MILLISECONDS = 200;

/** Waits for a pause in typing, and throws if `signal` was aborted meanwhile. */
export async function pause(signal) {
  await new Promise((resolve) => setTimeout(resolve, TYPING_MILLISECONDS));
  signal.throwIfAborted();
}
