import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';

/** Calls the API at `url`. An answer's `body` is parsed if it is JSON. */
export function clientOf(url, own = {}) {
  const open = (path, init = {}) => fetch(url + path, { ...init, headers: { ...own, ...init.headers } });
  async function send(path, init) {
    const response = await open(path, init);
    const { status, headers } = response;
    const isJson = headers.get('content-type')?.startsWith('application/json');
    return { status, headers, body: await (isJson ? response.json() : response.text()) };
  }
  const post = (path, body = {}, headers = {}) =>
    send(path, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { 'content-type': 'application/json', ...headers },
    });
  const upload = (body) =>
    send('/v1/uploads', {
      method: 'POST',
      body,
      duplex: 'half',
      headers: { 'content-type': 'application/octet-stream' },
    });
  return {
    send,
    post,
    upload,
    get: (path, headers) => send(path, { headers }),
    /** Uploads a file, and gives what a request names it by. */
    file: async (name, content) => ({ name, upload: (await upload(content)).body.id }),
    /** Submits a job and waits for its end. */
    async run(request) {
      const { status, body } = await post('/v1/jobs', request);
      if (status !== 201) throw new Error(body.error);
      return (await send(`/v1/jobs/${body.id}?waitS=50`)).body;
    },
    /** Opens a stream. Its `events` fill as they come. */
    async watch(path = '/v1/events', headers = {}) {
      const response = await open(path, { headers });
      const events = [];
      let lastId;
      const lines = createInterface(Readable.fromWeb(response.body));
      lines.on('line', (line) => line.startsWith('data: ') && events.push(JSON.parse(line.slice(6))));
      lines.on('line', (line) => line.startsWith('id: ') && (lastId = line.slice(4)));
      return {
        status: response.status,
        events,
        lastId: () => lastId,
        ended: once(lines, 'close').catch((error) => error),
      };
    },
  };
}

/** Starts a Node program that prints its address, and waits for that. */
export async function startServer(args, options) {
  const child = spawn(process.execPath, args, options);
  const exited = once(child, 'close').then(([code, signal]) => code ?? signal);
  const server = { child, exited, stdout: '', stderr: '', stop: () => (child.kill('SIGTERM'), exited) };
  child.stderr.on('data', (text) => (server.stderr += text));
  await new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => {
      server.url = /http:\/\/127\.0\.0\.1:\d+/.exec((server.stdout += text))?.[0];
      if (server.url) resolve();
    });
    exited.then(() => reject(new Error(server.stderr)));
  });
  return server;
}
