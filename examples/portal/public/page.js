// The form: checks and uploads the texts, shows a fast and a cheap estimate, and runs one.
import { post } from './api.js';
import { duration, failure, fill, fromTemplate, reporting, rounded } from './dom.js';
import { refreshJobs } from './jobs.js';

const form = document.querySelector('form');
const [progress, quotes] = ['progress', 'quotes'].map((id) => document.getElementById(id));

/** Any change to the form withdraws the estimate, even one that is still being made. */
let estimating = new AbortController();
function withdraw() {
  estimating.abort();
  estimating = new AbortController();
  quotes.replaceChildren();
  progress.textContent = '';
}

async function checkText(file) {
  if (!/\.(txt|md)$/i.test(file.name)) throw new Error(`${file.name} must end in .txt or .md.`);
  if (file.size > 50 * 2 ** 20) throw new Error(`${file.name} is larger than 50 MiB.`);
  const text = await file.text();
  if (/[\0\uFFFD]/.test(text))
    throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8, and choose it again.`);
  if (!/[\p{L}\p{N}]/u.test(text)) throw new Error(`${file.name} has no words.`);
}

async function estimate(signal) {
  const files = [...form.texts.files];
  await Promise.all(files.map(checkText));
  const texts = [];
  for (const file of files) {
    signal.throwIfAborted();
    progress.textContent = `Uploading ${file.name} (${texts.length + 1} of ${files.length})…`;
    texts.push({ name: file.name, upload: (await post('uploads', file, { signal })).id });
  }
  const name = texts[0].name.slice(0, 100) + (texts.length > 1 ? ` and ${texts.length - 1} more` : '');
  const request = { application: 'phrases', name, values: { words: form.words.valueAsNumber }, files: { texts } };
  const { frontier, costUnit } = await post('plans', request, { signal });
  progress.textContent = '';

  // One key for both buttons, so that a double click starts one job.
  const headers = { 'idempotency-key': crypto.getRandomValues(new BigUint64Array(2)).join('-') };
  const choices = { Fast: frontier[0], Cheap: frontier.at(-1) };
  for (const [title, { configuration, timeS, cost, guess }] of Object.entries(choices)) {
    const { splits } = configuration.parameters;
    const price = costUnit === 'price' ? `costs ${rounded(cost.p50)}` : `uses ${rounded(cost.p50 * 3600)} core-seconds`;
    const quote = fill(fromTemplate('quote'), {
      h3: title,
      '.time': guess ? 'No estimate yet' : `About ${duration(timeS.p50)}`,
      '.terms': [
        `Runs ${splits > 1 ? `in ${splits} parts` : 'whole'} on ${configuration.resource}.`,
        guess
          ? ''
          : `It ${price}, and takes ${duration(timeS.p05, timeS.p50)} to ${duration(timeS.p95, timeS.p50)} nine times in ten.`,
        frontier.length > 1 ? '' : 'Here the fastest way is also the cheapest.',
      ].join(' '),
      button: `Run ${title.toLowerCase()}`,
    });
    quote.querySelector('button').onclick = reporting(async () => {
      await post('jobs', { ...request, configuration }, { headers });
      withdraw();
      await refreshJobs();
    });
    quotes.append(quote);
  }
}

form.oninput = withdraw;
form.texts.onchange = reporting(() => Promise.all([...form.texts.files].map(checkText)));
form.onsubmit = reporting(async () => {
  withdraw();
  const { signal } = estimating;
  await estimate(signal).catch((error) => {
    if (signal.aborted) return;
    withdraw();
    failure.textContent = error.message;
  });
});
