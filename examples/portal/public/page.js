const API = 'mapek/v1';

const form = document.querySelector('form');
const [failure, quotes, jobs] = ['failure', 'quotes', 'jobs'].map((id) => document.getElementById(id));

const rounded = (value) => Number(value.toPrecision(2)).toLocaleString('en', { maximumFractionDigits: 9 });
const duration = (s) => (s < 120 ? `${rounded(s)} s` : `${rounded(s / 60)} min`);

async function call(path, init) {
  const response = await fetch(`${API}/${path}`, init);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const post = (path, body, headers) =>
  call(path, {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { 'content-type': 'application/json', ...headers },
  });

/** A listener that shows its failure on the page. */
const reporting = (work) => (event) => {
  event.preventDefault();
  failure.textContent = '';
  work().catch((error) => (failure.textContent = error.message));
};

/** Puts each text into the element that its selector finds. As `textContent`, it can never become markup. */
function fill(element, texts) {
  for (const [selector, text] of Object.entries(texts)) element.querySelector(selector).textContent = text;
  return element;
}

const copyOf = (template) => document.getElementById(template).content.firstElementChild.cloneNode(true);

async function estimate() {
  quotes.replaceChildren();
  const texts = [];
  for (const file of form.texts.files) {
    const headers = { 'content-type': 'application/octet-stream' };
    texts.push({ name: file.name, upload: (await call('uploads', { method: 'POST', body: file, headers })).id });
  }
  const name = texts[0].name.slice(0, 100) + (texts.length > 1 ? ` and ${texts.length - 1} more` : '');
  const request = { application: 'phrases', name, values: { words: form.words.valueAsNumber }, files: { texts } };
  const { frontier, costUnit } = await post('plans', request);

  // One key for both buttons, so that a double click starts one job.
  const headers = { 'idempotency-key': crypto.getRandomValues(new BigUint64Array(2)).join('-') };
  const choices = { Fast: frontier[0], Cheap: frontier.at(-1) };
  for (const [title, { configuration, timeS, cost, guess }] of Object.entries(choices)) {
    const { splits } = configuration.parameters;
    const price = costUnit === 'price' ? `costs ${rounded(cost.p50)}` : `uses ${rounded(cost.p50 * 3600)} core-seconds`;
    const quote = fill(copyOf('quote'), {
      h3: title,
      '.time': guess ? 'No estimate yet' : `About ${duration(timeS.p50)}`,
      '.terms': [
        `Runs ${splits > 1 ? `in ${splits} parts` : 'whole'} on ${configuration.resource}.`,
        guess ? '' : `It ${price}, and takes ${duration(timeS.p05)} to ${duration(timeS.p95)} nine times in ten.`,
        frontier.length > 1 ? '' : 'Here the fastest way is also the cheapest.',
      ].join(' '),
      button: `Run ${title.toLowerCase()}`,
    });
    const run = async () => {
      await post('jobs', { ...request, configuration }, headers);
      quotes.replaceChildren();
    };
    quote.querySelector('button').onclick = reporting(run);
    quotes.append(quote);
  }
}

function showJob({ id, name, status, reason, runtimeS, endedAtS }) {
  let row = document.getElementById(`job-${id}`);
  if (!row) jobs.prepend((row = Object.assign(copyOf('job'), { id: `job-${id}` })));
  // A list that was asked for earlier may arrive after the event of a job's end.
  if (row.dataset.ended) return;
  Object.assign(row.dataset, { status, ended: endedAtS ?? '' });
  const note = status === 'succeeded' ? `Ran for ${duration(runtimeS)}` : (reason ?? '');
  fill(row, { strong: name, '.status': status, '.note': note });
  row.querySelector('a').href = `${API}/jobs/${id}/outputs/phrases.csv`;
  row.querySelector('button').onclick = reporting(() => post(`jobs/${id}/cancel`, {}));
}

form.onsubmit = reporting(estimate);
form.oninput = () => quotes.replaceChildren();

// Events are not replayed, so the list is loaded whenever the stream opens.
const events = new EventSource(`${API}/events?phase=execute`);
events.onopen = reporting(async () => (await call('jobs')).jobs.toReversed().forEach(showJob));
events.onerror = () => (failure.textContent = 'The portal cannot be reached. Your jobs go on.');
events.onmessage = ({ data }) => {
  const { job } = JSON.parse(data);
  if (job) showJob(job);
};
