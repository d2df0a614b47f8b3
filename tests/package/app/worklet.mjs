/* global AudioWorkletProcessor, registerProcessor */

import * as fl from 'fourlane/inline';

/** Adds 3 to a signal's first sample with the model, and multiplies the signal by that. */
class Gain extends AudioWorkletProcessor {
  constructor({ processorOptions }) {
    super();
    fl.loadModel(processorOptions.bytes)
      .then((model) => ((this.model = model), 'ready'), String)
      .then((outcome) => this.port.postMessage(outcome));
  }

  process([[input]], [[output]]) {
    fl.scope(() => {
      const { y } = this.model.runSync({ count: fl.tensor(3n), x: fl.tensor(input[0]) });
      output.set(fl.tensor(input).mul(y).data());
    });
    return true;
  }
}

registerProcessor('gain', Gain);
