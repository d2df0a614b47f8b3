import { loadLanguageModel } from 'fourlane/text';

import { create, find } from '../site/dom.mjs';
import { ModelPicker } from '../site/picker.mjs';
import { cancelLoading, describeEngine, showError, showStatus } from '../site/status.mjs';
import { Conversation } from './conversation.mjs';

const form = find('form', HTMLFormElement);
const input = find('#message', HTMLTextAreaElement);
const button = find('form button', HTMLButtonElement);
const log = find('.messages', HTMLElement);

const picker = new ModelPicker(loadLanguageModel, restart);
let conversation = new Conversation();
/** @type {AbortController | undefined} */
let replying;

function stop() {
  replying?.abort();
  cancelLoading();
}

function restart() {
  stop();
  conversation = new Conversation();
  log.replaceChildren();
  showStatus('');
}

/**
 * Keeps the newest text in view, unless the reader has scrolled up.
 * @param {() => void} change
 */
function follow(change) {
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 16;
  change();
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
}

/**
 * @param {string} message
 * @param {AbortSignal} signal
 */
async function send(message, signal) {
  const own = conversation;
  const question = create('p', { className: 'user' }, message);
  const answer = create('p', { className: 'assistant' });
  log.append(question, answer);
  log.scrollTop = log.scrollHeight;
  input.value = '';
  try {
    const llm = await picker.model();
    showStatus('Replying…');
    const speed = await own.reply(llm, message, {
      signal,
      onText(text) {
        follow(() => {
          answer.append(text);
        });
      },
      onNotice(notice) {
        const note = create('p', { className: 'note' }, notice);
        follow(() => {
          answer[answer.hasChildNodes() ? 'after' : 'before'](note);
        });
      },
    });
    if (own === conversation) showStatus(`${speed} ${describeEngine()}`);
  } catch (error) {
    if (own === conversation) showError(error);
  }
  // A message that got no reply goes back into the box.
  if (answer.textContent === '') {
    question.remove();
    answer.remove();
    input.value ||= message;
  }
}

/** @param {AbortController | undefined} controller */
function setReplying(controller) {
  replying = controller;
  button.textContent = controller ? 'Stop' : 'Send';
  // A screen reader then reads the reply whole, not token by token.
  log.ariaBusy = String(controller !== undefined);
}

form.addEventListener('submit', (event) => {
  event.preventDefault();
  const message = input.value.trim();
  if (replying) {
    stop();
    showStatus('Stopped.');
  } else if (message !== '') {
    const controller = new AbortController();
    setReplying(controller);
    void send(message, controller.signal).finally(() => {
      setReplying(undefined);
    });
  }
});
input.addEventListener('keydown', (event) => {
  if (event.key === 'Escape' && replying) form.requestSubmit();
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!replying) form.requestSubmit();
});
find('#restart', HTMLButtonElement).addEventListener('click', restart);
