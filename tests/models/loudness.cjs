const WINDOW = 1200;

/** The loudness of every 50 ms of sound at 24 kHz. */
const loudness = (samples) =>
  Array.from({ length: samples.length / WINDOW }, (_, i) =>
    Math.hypot(...samples.subarray(i * WINDOW, (i + 1) * WINDOW)),
  );

module.exports = { loudness };
