// Runs before the page's own code. The service answers at once, but a reply that a test holds reaches the page later.

window.holds = [];
const realFetch = window.fetch;

window.fetch = async (address, options = {}) => {
  const request = `${options.method ?? "GET"} ${address}`;
  const hold = window.holds.find(({ pattern }) => pattern?.test(request));
  if (!hold) return realFetch(address, options);
  const held = { isAnswered: false };
  hold.replies.push(held);
  const released = new Promise((resolve, reject) => {
    held.release = resolve;
    options.signal?.addEventListener("abort", () => reject(options.signal.reason));
  });
  const answered = realFetch(address, options).finally(() => (held.isAnswered = true));
  return (await Promise.all([answered, released]))[0];
};
