const PEN_WIDTH = 20;

/** A canvas to draw on with a mouse, a pen or fingers. */
export class Pad {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} onChange
   */
  constructor(canvas, onChange) {
    this.canvas = canvas;
    this.onChange = onChange;
    this.context = /** @type {CanvasRenderingContext2D} */ (
      canvas.getContext('2d', { willReadFrequently: true })
    );
    Object.assign(this.context, { lineWidth: PEN_WIDTH, lineCap: 'round', strokeStyle: 'white' });
    /** @type {Map<number, [number, number]>} Where each pointer that is down was last. */
    this.pens = new Map();

    canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.drawTo(event);
    });
    canvas.addEventListener('pointermove', (event) => {
      if (this.pens.has(event.pointerId)) this.drawTo(event);
    });
    for (const type of /** @type {const} */ (['pointerup', 'pointercancel']))
      canvas.addEventListener(type, ({ pointerId }) => this.pens.delete(pointerId));
    this.erase();
  }

  /** @param {PointerEvent} event */
  drawTo({ pointerId, offsetX, offsetY }) {
    const scale = this.canvas.width / this.canvas.clientWidth;
    /** @type {[number, number]} */
    const point = [offsetX * scale, offsetY * scale];
    this.context.beginPath();
    this.context.moveTo(...(this.pens.get(pointerId) ?? point));
    this.context.lineTo(...point);
    this.context.stroke();
    this.pens.set(pointerId, point);
    this.onChange();
  }

  erase() {
    this.context.fillRect(0, 0, this.canvas.width, this.canvas.height);
  }

  /** White on black. */
  image() {
    return this.context.getImageData(0, 0, this.canvas.width, this.canvas.height);
  }
}
