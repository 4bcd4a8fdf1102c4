// Panning and zooming by mouse, wheel and touch. A point p of the drawing is at p × scale + (x, y) on the screen.

const [LEAST_SCALE, MOST_SCALE, MOST_FITTED_SCALE] = [0.15, 2.5, 1.15];
const MARGIN = { x: 28, y: 56 }; // The legend and the buttons lie above and below.
const DRAG_PIXELS = 4;
const GLIDE_MILLISECONDS = 220;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  #pointers = new Map();
  #travelled = 0;
  #glide = 0;

  constructor(surface, onmove) {
    Object.assign(this, { surface, onmove });
    surface.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      if (!this.#pointers.size) this.#travelled = 0;
      this.#pointers.set(event.pointerId, this.#pointOf(event));
    });
    surface.addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
      surface.addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    }
    surface.addEventListener(
      "click",
      (event) => event.detail && this.#travelled > DRAG_PIXELS && event.stopPropagation(),
      true,
    );
    surface.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** The part of the drawing on the screen. */
  get view() {
    const [left, top] = [-this.x / this.scale, -this.y / this.scale];
    return {
      left,
      top,
      right: left + this.surface.clientWidth / this.scale,
      bottom: top + this.surface.clientHeight / this.scale,
    };
  }

  scaleToFit({ left, top, right, bottom }) {
    const { clientWidth, clientHeight } = this.surface;
    return Math.min((clientWidth - 2 * MARGIN.x) / (right - left), (clientHeight - 2 * MARGIN.y) / (bottom - top));
  }

  /** Shows as much of `box` as `leastScale` allows, and `kept` in any case. */
  fit(box, kept, { leastScale = LEAST_SCALE, glide = true } = {}) {
    const scale = clamp(this.scaleToFit(box), leastScale, MOST_FITTED_SCALE);
    const x = (this.surface.clientWidth - (box.left + box.right) * scale) / 2;
    const y = (this.surface.clientHeight - (box.top + box.bottom) * scale) / 2;
    this.moveTo(this.#showing(kept, { x, y, scale }), glide);
  }

  /** Pans no further than it takes to show each box in turn. */
  bringIntoView(...boxes) {
    this.moveTo(
      boxes.reduce((pose, box) => this.#showing(box, pose), this),
      true,
    );
  }

  pan(dx, dy) {
    this.moveTo({ x: this.x + dx, y: this.y + dy, scale: this.scale });
  }

  zoom(factor, [x, y] = [this.surface.clientWidth / 2, this.surface.clientHeight / 2]) {
    const scale = clamp(this.scale * factor, LEAST_SCALE, MOST_SCALE);
    this.moveTo({ x: x - ((x - this.x) * scale) / this.scale, y: y - ((y - this.y) * scale) / this.scale, scale });
  }

  moveTo(to, glide) {
    cancelAnimationFrame(this.#glide);
    const [from, started] = [{ ...this }, performance.now()];
    const glides = glide && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    const step = () => {
      const left = glides ? Math.max(1 - (performance.now() - started) / GLIDE_MILLISECONDS, 0) ** 3 : 0;
      for (const name of ["x", "y", "scale"]) this[name] = to[name] + (from[name] - to[name]) * left;
      this.onmove();
      if (left) this.#glide = requestAnimationFrame(step);
    };
    step();
  }

  #showing(box, { x, y, scale }) {
    const { clientWidth, clientHeight } = this.surface;
    return {
      x: clamp(x, MARGIN.x - box.left * scale, clientWidth - MARGIN.x - box.right * scale),
      y: clamp(y, MARGIN.y - box.top * scale, clientHeight - MARGIN.y - box.bottom * scale),
      scale,
    };
  }

  #pointOf({ clientX, clientY }) {
    const { left, top } = this.surface.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #drag(event) {
    const [before, now] = [this.#pointers.get(event.pointerId), this.#pointOf(event)];
    if (!before) return;
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    this.#pointers.set(event.pointerId, now);
    this.#travelled += distance(before, now);
    if (this.#travelled <= DRAG_PIXELS) return;
    this.surface.setPointerCapture(event.pointerId); // Not sooner, or a click would miss its card.
    const otherFinger = [...this.#pointers.values()].find((point) => point !== now);
    if (otherFinger) this.zoom(distance(now, otherFinger) / (distance(before, otherFinger) || 1), otherFinger);
    else this.pan(now[0] - before[0], now[1] - before[1]);
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaMode ? 30 : 1;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(-event.deltaX * pixels, 0);
    else
      this.zoom(
        Math.exp(-clamp(event.deltaY * pixels * (event.ctrlKey ? 0.01 : 0.002), -0.3, 0.3)),
        this.#pointOf(event),
      );
  }
}
