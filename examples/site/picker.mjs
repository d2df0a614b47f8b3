import { create, find } from './dom.mjs';
import { cancelLoading, showError, showLoading, showStatus } from './status.mjs';

/** @import { Loading } from './status.mjs' */

/** Anyone can write a link, so it may name only the hub, and not a host of its own choice. */
const HUB_NAME = /^hf:\w[\w.-]*(\/\w[\w.-]*)+$/;

/**
 * Lets the visitor choose a model: from the page's list, by `?model=hf:…`, or with the page's
 * `#model-file` if it has one. Nothing is downloaded until the model is first needed.
 * @template {object & { dispose?: () => void }} Model
 * @template {import('fourlane').Source} Source A name, or a `File` on a page that has `#model-file`.
 */
export class ModelPicker {
  #list = find('#model', HTMLSelectElement);
  /** @type {WeakMap<HTMLOptionElement, File>} */
  #files = new WeakMap();
  /** @type {Promise<Model> | undefined} */
  #model;
  #load;

  /**
   * @param {(source: Source, options: Loading) => Promise<Model>} load
   * @param {() => void} onChange Called before the last model is freed.
   */
  constructor(load, onChange) {
    this.#load = load;
    const change = () => {
      const last = this.#model;
      this.#model = undefined;
      cancelLoading();
      showStatus('');
      onChange();
      last?.then((model) => model.dispose?.(), showError);
    };
    this.#list.addEventListener('change', change);

    document.querySelector('#model-file')?.addEventListener('change', ({ target }) => {
      const input = /** @type {HTMLInputElement} */ (target);
      const file = input.files?.item(0);
      if (!file) return;
      this.#files.set(this.#add(file.name), file);
      input.value = '';
      change();
    });

    const linked = new URLSearchParams(location.search).get('model');
    if (linked === null) return;
    if (HUB_NAME.test(linked)) this.#add(linked);
    else showError('The link’s model was ignored: it must be a name like hf:owner/repository.');
  }

  get option() {
    return this.#list.selectedOptions[0];
  }

  /** The chosen model. After a failure, the next call tries again. */
  model() {
    const { option } = this;
    const model = (this.#model ??= showLoading(option.text, (options) =>
      this.#load(/** @type {Source} */ (this.#files.get(option) ?? option.value), options),
    ));
    model.catch(() => {
      if (this.#model === model) this.#model = undefined;
    });
    return model;
  }

  /** @param {string} name */
  #add(name) {
    return this.#list.appendChild(create('option', { value: name, selected: true }, name));
  }
}
