const TYPING_MILLISECONDS = 200;

/** Waits, by default for a pause in typing, and throws if `signal` was aborted meanwhile. */
export async function pause(signal, milliseconds = TYPING_MILLISECONDS) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}
